"""A real eyetoeye server with a database of its own, for the benchmarks that talk to one."""

import os
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import psutil

from app.accounts.passwords import add_account
from app.accounts.tokens import issue_token
from app.design.built_in_studies import builtin
from app.design.definition import from_fields
from app.settings import Settings
from app.store.migrate import open_database
from app.studies.changes import save_study, set_status
from app.studies.study import Study

EYETOEYE = [sys.executable, "-m", "app"]


class Site:
    def __init__(self, folder: Path, database_url: str | None) -> None:
        self.settings = Settings(data_dir=folder, database_url=database_url)
        self.database = open_database(self.settings)
        self.env = os.environ | {
            "EYETOEYE_DATA_DIR": str(folder),
            "EYETOEYE_DATABASE_URL": self.settings.sqlalchemy_url,
        }
        self.port = 0
        self.processes: list[subprocess.Popen[str]] = []

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    def open_study(self, name: str = "polygons", **protocol: Any) -> Study:
        """The built-in polygon study, with these changes to its protocol."""
        fields = builtin("polygons").model_dump(mode="json")
        definition = from_fields(fields | {"name": name, "protocol": fields["protocol"] | protocol})
        study = save_study(self.database, definition, by="benchmark")
        with self.database.write() as connection:
            set_status(connection, study, "open", by="benchmark")
        return study

    def token(self) -> str:
        with self.database.write() as connection:
            return issue_token(connection, "api", add_account(connection, "benchmark", "no password matches this"))

    def start(self, *args: str) -> subprocess.Popen[str]:
        self.processes.append(subprocess.Popen([*EYETOEYE, *args], env=self.env, stdout=subprocess.PIPE, text=True))
        return self.processes[-1]

    def serve(self, *args: str) -> subprocess.Popen[str]:
        """On the same port as last time."""
        server = self.start("serve", "--no-worker", "--port", str(self.port), *args)
        for line in server.stdout or ():
            if found := re.search(r"Dashboard +http://[\d.]+:(\d+)", line):
                self.port = int(found[1])
                return server
        raise RuntimeError("The server did not start.")


@contextmanager
def new_site(database_url: str | None = None, parent: Path | None = None) -> Iterator[Site]:
    with tempfile.TemporaryDirectory(dir=parent) as folder:
        site = Site(Path(folder), database_url)
        try:
            yield site
        finally:
            for process in site.processes:
                process.terminate()
                process.wait()
            site.database.close()


def cpu_s(pid: int) -> float:
    times = psutil.Process(pid).cpu_times()
    return times.user + times.system


def percentile_ms(times_s: list[float], share: float) -> float:
    return 1000 * sorted(times_s)[min(int(share * len(times_s)), len(times_s) - 1)]


@contextmanager
def timed(times_s: list[float]) -> Iterator[None]:
    started_s = time.perf_counter()
    yield
    times_s.append(time.perf_counter() - started_s)
