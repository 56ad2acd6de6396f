"""Helpers for tests of the application."""

import os
import re
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from app.design.built_in_studies import builtin
from app.design.definition import from_fields

PASSWORD = "correct horse battery"
EYETOEYE = [sys.executable, "-m", "app"]

# 8 trials a training block, at most 2 blocks, then 20 test trials.
QUICK = {
    "stimuli": {"size_px": 64},
    "protocol": {
        "fixation_ms": 20,
        "exposure_ms": 50,
        "correct_feedback_ms": 20,
        "incorrect_feedback_ms": 20,
        "training": {"block_trials": 8, "max_blocks": 2},
        "test": {"images_per_cell": 1, "block_trials": 10},
    },
    "networks": [],
}


# Learns the quick study's polygons from scratch in a few seconds.
QUICK_NETWORK = {
    "network": "test_resnet",
    "weights": "scratch",
    "learning_rate": 3e-3,
    "images_per_category": 400,
    "max_epochs": 2,
    "validation_images_per_category": 10,
    "extended_images_per_cell": 2,
}


def merged(base, changes):
    nested = {
        key: merged(base[key], value) for key, value in changes.items() if isinstance(base.get(key), dict) and value
    }
    return base | changes | nested


def quick_definition(**changes):
    return from_fields(merged(merged(builtin("polygons").model_dump(mode="json"), QUICK), changes))


def wait_for(condition, timeout_s=120):
    """The first true value of `condition()`. The limit only ends a hung test; it asserts nothing about speed."""
    deadline_s = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline_s, "Timed out"
        time.sleep(0.05)
    return value


class Processes:
    """Real `eyetoeye` processes on one test's database."""

    def __init__(self, settings, folder):
        self.folder = folder
        self.started = []
        self.env = os.environ | {
            "EYETOEYE_DATA_DIR": str(settings.data_dir),
            "EYETOEYE_DATABASE_URL": settings.sqlalchemy_url,
            # Tests run side by side, and torch's threads crawl when they have to share a core.
            "OMP_NUM_THREADS": "1",
            "PYTHONPATH": os.pathsep.join(filter(None, [str(Path(__file__).parents[1]), os.environ.get("PYTHONPATH")])),
        }

    def run(self, *args, input=""):
        command = [*EYETOEYE, *map(str, args)]
        result = subprocess.run(command, env=self.env, cwd=self.folder, input=input, capture_output=True, text=True)
        assert "Traceback" not in result.stderr, result.stderr
        return result

    def start(self, *args, **env):
        """The process's output goes to the file at its `log`."""
        log = self.folder / f"{args[0]}-{len(self.started)}.log"
        with log.open("w") as output:
            command = [*EYETOEYE, *map(str, args)]
            process = subprocess.Popen(command, env=self.env | env, cwd=self.folder, stdout=output, stderr=output)
        process.log = log
        self.started.append(process)
        return process

    def kill_all(self):
        for process in self.started:
            children = psutil.Process(process.pid).children() if process.poll() is None else []
            for each in (process, *children):
                with suppress(psutil.NoSuchProcess):
                    each.kill()
            process.wait()
            print(process.log.read_text())


class Server:
    """`eyetoeye serve` with no worker. After `kill`, `start` brings it back on the same port."""

    def __init__(self, processes, *options):
        self.processes, self.options = processes, options
        self.port = 0
        self.start()

    def start(self):
        self.process = self.processes.start("serve", "--no-worker", "--port", self.port, *self.options)

        def printed_link():
            assert self.process.poll() is None, self.process.log.read_text()
            return re.search(r"Dashboard +(http://\S+:(\d+))/", self.process.log.read_text())

        self.url, self.port = wait_for(printed_link).groups()

    def kill(self):
        self.process.kill()
        self.process.wait()


def write_entry_points(site, text):
    """Make the folder `site` hold an installed package with these entry points, in place of any earlier ones."""
    metadata = site / "plug_in-1.dist-info"
    metadata.mkdir(parents=True, exist_ok=True)
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: plug-in\nVersion: 1\n")
    (metadata / "entry_points.txt").write_text(text)
