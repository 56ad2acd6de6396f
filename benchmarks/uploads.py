"""Reading images and importing trials, on small and large inputs. Exports are in interfaces.py.

python benchmarks/uploads.py
"""

import io
import json
import os
import random
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from harness import EYETOEYE, Site, new_site
from PIL import Image

from app.imports.import_preview import Preview, preview, save_draft
from app.imports.imports import import_trials, read_upload
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.sources import File, open_files
from app.imports.trial_files.tally import Tally
from app.processes.progress import unreported
from app.studies.changes import save_study
from app.studies.new_studies import study_of_trials

IMAGE_SETS = {"photos": (100, (4000, 3000)), "thumbnails": (2000, (256, 256))}
TRIAL_COUNTS = (10_000, 100_000, 1_000_000)
TRIALS_PER_PERSON = 5000
ZIPPED_FILES, TRIALS_PER_FILE = 1000, 100

Figures = dict[str, float]


def command(site: Site, name: str, *args: object) -> Figures:
    started_s = time.perf_counter()
    process = subprocess.Popen([*EYETOEYE, *map(str, args)], env=site.env, stdout=subprocess.DEVNULL)
    took = {f"{name}_mb": 0.0}
    # Sampled, because a child's own record of its peak starts from its parent's size.
    while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
        lines = Path(f"/proc/{process.pid}/status").read_text().splitlines()
        took |= {f"{name}_mb": int(line.split()[1]) / 1000 for line in lines if line.startswith("VmHWM")}
        time.sleep(0.05)
    if ended[1]:
        raise RuntimeError(f"{name} failed.")
    cpu_s = ended[2].ru_utime + ended[2].ru_stime
    return took | {f"{name}_s": time.perf_counter() - started_s, f"{name}_cpu_s": cpu_s}


def add_images(site: Site, folder: Path, name: str, count: int, size: tuple[int, int]) -> Figures:
    rng = np.random.default_rng(0)
    for number in range(count):
        path = folder / name / f"category{number % 4}" / f"{number}.jpg"
        path.parent.mkdir(parents=True, exist_ok=True)
        coarse = rng.integers(256, size=(size[1] // 8, size[0] // 8, 3), dtype=np.uint8)
        Image.fromarray(coarse).resize(size, Image.Resampling.BILINEAR).save(path)
    file = folder / f"{name}.toml"
    file.write_text(f'name = "{name}"\ntitle = "{name}"\n[stimuli]\nset = "images"\nimages = "{name}"\n')
    return command(site, f"add_{count}_{name}", "study", "add", file)


def import_file(site: Site, count: int) -> Figures:
    chance = random.Random(0)
    rows = (
        f"p{person},c{image % 5},{image % 4},{chance.randrange(4)},{image:064}\n"
        for person in range(count // TRIALS_PER_PERSON)
        for image in range(TRIALS_PER_PERSON)
    )
    file = File(("participant,condition,category,response,stimulus\n" + "".join(rows)).encode(), "trials.csv")
    started_s, started_cpu_s = time.perf_counter(), time.process_time()
    upload = read_upload(open_files([file]), Mapping(), Tally())
    study = save_study(site.database, study_of_trials(f"n{count}", "Trials", upload.trials), by="benchmark")
    import_trials(site.database, study, upload, by="benchmark", report=unreported)
    return {
        f"import_{count}_s": time.perf_counter() - started_s,
        f"import_{count}_cpu_s": time.process_time() - started_cpu_s,
    }


def preview_zip(site: Site, folder: Path) -> Figures:
    """Simulated jsPsych files, each with a fixation cross before every trial."""
    chance, archive = random.Random(0), io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for person in range(ZIPPED_FILES):
            rows = ["trial_type,trial_index,task,stimulus,animal,response,rt"]
            for trial in range(TRIALS_PER_FILE):
                answer = f"{chance.choice(['cat', 'dog'])},{chance.choice('fj')},{chance.randrange(400, 900)}"
                rows += [f"html,{2 * trial},fixation,+,,null,null", f"image,{2 * trial + 1},test,{trial}.png,{answer}"]
            files.writestr(f"{person}.csv", "\n".join(rows))
    mapping = Mapping(columns={"category": ("animal",)}, responses={"f": "cat", "j": "dog"})
    steps: dict[str, Callable[[], Preview | None]] = {
        "open_zip": partial(save_draft, [File(archive.getvalue(), "a.zip")], folder / "draft", report=unreported),
        "preview_zip": partial(preview, site.database, None, folder / "draft", mapping, []),
    }
    figures: Figures = {}
    for name, step in steps.items():
        started_s, started_cpu_s = time.perf_counter(), time.process_time()
        if (found := step()) and not found.is_ready:
            raise RuntimeError(found.problem)
        figures |= {f"{name}_s": time.perf_counter() - started_s, f"{name}_cpu_s": time.process_time() - started_cpu_s}
    return figures


def main() -> None:
    figures: Figures = {}
    with new_site() as site, tempfile.TemporaryDirectory() as folder:
        for name, (count, size) in IMAGE_SETS.items():
            figures |= add_images(site, Path(folder), name, count, size)
        figures |= preview_zip(site, Path(folder))
        for count in TRIAL_COUNTS:
            figures |= import_file(site, count)
    print(f"{'':28}{'seconds':>9}{'CPU seconds':>13}{'peak MB':>9}")
    for name in (key.removesuffix("_cpu_s") for key in figures if key.endswith("_cpu_s")):
        peak = f"{figures[f'{name}_mb']:.0f}" if f"{name}_mb" in figures else ""
        print(f"{name:28}{figures[f'{name}_s']:9.1f}{figures[f'{name}_cpu_s']:13.1f}{peak:>9}")
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
