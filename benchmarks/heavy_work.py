"""Heavy work at the dashboard, for collection.py to time participants against. All its trials are simulated."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import httpx2
import numpy as np
import polars as pl
from harness import Site

IMPORTED_PEOPLE, TRIALS_EACH = 1000, 1000
NETWORKS, PEOPLE_BESIDE_THEM, IMAGES = 100, 20, 400
PROGRESS = {"Accept": "application/x-ndjson"}


def trial_file(path: Path, people: int, networks: int, images: int) -> Path:
    """Every observer answers every image, and is right seven times in ten."""
    rng = np.random.default_rng(0)
    names = [f"p{number}" for number in range(people)] + [f"network{number}" for number in range(networks)]
    image = np.tile(np.arange(images), len(names))
    is_right = rng.random(len(image)) < 0.7
    table = {
        "participant": np.repeat(names, images),
        "kind": np.repeat(["human"] * people + ["network"] * networks, images),
        "condition": image // 4 % 5,
        "category": image % 4,
        "response": np.where(is_right, image, image + rng.integers(1, 4, len(image))) % 4,
        "stimulus": pl.Series(image).cast(pl.String).str.zfill(64),
    }
    pl.DataFrame(table).write_csv(path)
    return path


class Experimenter:
    def __init__(self, site: Site) -> None:
        folder = site.settings.data_dir
        self.client = httpx2.Client(base_url=site.url, headers={"Authorization": f"Bearer {site.token()}"}, timeout=900)
        self.million = trial_file(folder / "million.csv", IMPORTED_PEOPLE, 0, TRIALS_EACH)
        self._import(trial_file(folder / "networks.csv", PEOPLE_BESIDE_THEM, NETWORKS, IMAGES), "networks")

    def jobs(self) -> dict[str, Callable[[], object]]:
        return {
            "import": lambda: self._import(self.million, "million"),
            "analysis": lambda: self._download("/api/v1/estimates?study=million&observer=humans"),
            "removal": lambda: self._post("/studies/million/imports/2/remove"),
            "archive": lambda: self._download("/studies/networks/data/archive"),
            "chart": lambda: self._download("/studies/networks/results/charts/confusions.png"),
        }

    def _import(self, path: Path, title: str) -> None:
        with path.open("rb") as file:
            self._post("/studies/new/trials", data={"title": title}, files={"trials": (path.name, file)})

    def _post(self, path: str, **form: Any) -> None:
        ending = json.loads(self.client.post(path, headers=PROGRESS, **form).text.splitlines()[-1])
        if "go" not in ending:
            raise RuntimeError(ending["detail"])

    def _download(self, path: str) -> None:
        with self.client.stream("GET", path) as response:
            if not response.is_success:
                raise RuntimeError(response.read())
            for _ in response.iter_raw():
                pass
