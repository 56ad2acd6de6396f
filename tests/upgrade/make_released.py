"""Make released-0.1.0.tar.xz: what version 0.1.0 stores, written by that version. All of its data are made up.

Run it from the root of a checkout of that version, with that checkout's Python and PostgreSQL's programs at hand:

    .ci/with-postgresql env PYTHONPATH=. python PATH/TO/make_released.py PATH/TO/released-0.1.0.tar.xz

It imports that version's code, so it does not run on any later one.
"""

import hashlib
import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
import tarfile
import tempfile
import time
import tomllib
from contextlib import closing
from pathlib import Path

import httpx2
import numpy as np
import tomli_w
from PIL import Image

from app.database.connection import Database
from app.participants.records import require_participant
from app.participants.simulation import Visitor
from app.settings import Settings
from app.studies.stimuli import open_stimuli
from app.studies.study import find_study
from ml.recipe import Recipe
from ml.training import Training
from tests.participants.play import PROLIFIC, always, chooser, never, prolific_id, prolific_query
from tests.support import PASSWORD, Processes, Server, merged

README = "Made-up data, written by eyetoeye 0.1.0 for tests. No person took part, and no id or password is real.\n"
SHOWING = {"fixation_ms": 100, "exposure_ms": 100, "correct_feedback_ms": 0, "incorrect_feedback_ms": 0}
SECONDS_PER_TRIAL = 0.2
SONA = "https://school.example/webstudy_credit.aspx?experiment_id=1&credit_token=t&survey_code=XXXX"
TINY = {"weights": "scratch", "images_per_category": 32, "max_epochs": 1, "validation_images_per_category": 2}
FACTORY = "tests.runs.factories:small"


def blocks(training_trials, test_trials):
    return SHOWING | {
        "training": {"block_trials": training_trials, "max_blocks": 2},
        "test": {"images_per_cell": 1, "block_trials": test_trials},
    }


CHANGES = {
    "polygons": {
        "stimuli": {"size_px": 64},
        "protocol": blocks(8, 10),
        "recruitment": PROLIFIC,
        "questions": [{"name": "age", "prompt": "How old are you?", "kind": "number", "required": True}],
        "exclusions": {"max_fast_share": 0.25},
    },
    "line-objects": {
        "stimuli": {"size_px": 96},
        "protocol": blocks(6, 9),
        "recruitment": {"platform": "sona", "exits": {"finished": SONA}},
    },
    "svrt": {
        "stimuli": {"size_px": 64, "conditions": ["svrt-1", "svrt-4"]},
        "protocol": SHOWING | {"streak": {"correct": 3, "max_images": 6}},
    },
}
OWN_IMAGES = {
    "name": "patches",
    "title": "Patches of colour",
    "stimuli": {"set": "images", "images": "patches", "size_px": 32},
    "protocol": blocks(4, 4),
    "recruitment": {"platform": "connect", "exits": {"finished": "DONE1"}},
    "payment": {"currency": "USD", "max_bonus_pence": 100},
}
QUERIES = {
    "polygons": prolific_query,
    "line-objects": lambda number: f"id={10_000 + number}",
    "svrt": lambda number: "",
    "patches": lambda number: f"participantId={number:032X}&assignmentId=A{number}&projectId=P1",
}


class Person(Visitor):
    """Takes as long as a browser would."""

    rt_ms = 700

    def trial(self, position, button):
        time.sleep(SECONDS_PER_TRIAL)
        return super().trial(position, button) | {"rt_ms": self.rt_ms}


class Lab:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"
        self.out.mkdir()
        self.settings = Settings(data_dir=folder / "data", database_url=None)
        self.processes = Processes(self.settings, folder)
        # Workers and their queues are stored under the machine's name.
        (folder / "sitecustomize.py").write_text("import socket\nsocket.gethostname = lambda: 'lab-computer'\n")
        self.processes.env["PYTHONPATH"] += os.pathsep + str(folder)
        self.run("user", "add", "experimenter", input=PASSWORD)
        token = self.run("user", "token", "experimenter").split()[0]
        self.server = Server(self.processes)
        self.database = Database(self.settings.sqlalchemy_url)
        self.browser = httpx2.Client(base_url=self.server.url, trust_env=False)
        self.dashboard = httpx2.Client(
            base_url=self.server.url, headers={"Authorization": f"Bearer {token}"}, trust_env=False, timeout=120
        )
        self.arrivals = 0
        self.facts = {"token": token, "mid_block": {}}

    def run(self, *args, input=""):
        result = self.processes.run(*args, input=input)
        assert result.returncode == 0, result.stderr
        return result.stdout

    def post(self, path, **more):
        response = self.dashboard.post(f"/studies/{path}", **more)
        assert response.status_code < 400, response.text

    def add_study(self, fields):
        (self.folder / "study.toml").write_text(tomli_w.dumps(fields))
        self.run("study", "add", "study.toml")
        self.run("study", "status", fields["name"], "open")

    def study(self, name):
        with self.database.read() as connection:
            return find_study(connection, name)

    def enrol(self, name, kind=Person):
        self.arrivals += 1
        visitor = kind(self.browser, self.database, self.study(name))
        visitor.enrol(query=QUERIES[name](self.arrivals))
        return visitor

    def play(self, name, right=always, limit=None):
        person = self.enrol(name)
        person.play(chooser(right), limit=limit)
        return person

    def id_of(self, person):
        with self.database.read() as connection:
            return require_participant(connection, person.secret).id

    def collect(self, name):
        """p001 finishes, p002 is excluded by hand, p003 withdraws and p004 stops in the middle of a block."""
        self.play(name)
        self.post(f"{name}/participants/{self.id_of(self.play(name))}/exclude", data={"reason": "Made-up reason"})
        self.play(name, limit=2).ask("/p/withdraw", {})
        person = self.play(name, limit=2)
        held = person.ask("/p/images/3").json()["images"]
        digests = [hashlib.sha256(image.encode()).hexdigest() for image in held]
        self.facts["mid_block"][name] = {"secret": person.secret, "tab": person.tab, "images": digests}

    def pay(self):
        """Batch 1 is paid. Batch 2 is not, and p007 has withdrawn from it. p008 is in neither."""
        self.play("polygons", lambda phase, stimulus: phase == "training" or stimulus.condition != "shear2")
        self.post("polygons/payments/batches")
        self.post("polygons/payments/batches/1/list")
        self.post("polygons/payments/batches/1/paid")
        self.play("polygons")
        leaver = self.play("polygons")
        self.post("polygons/payments/batches")
        leaver.ask("/p/withdraw", {})
        self.play("polygons")
        # p009 misses the criterion with answers that are too fast, and p010 is a script.
        hasty = self.enrol("polygons")
        hasty.rt_ms = 20
        hasty.play(chooser(never))
        self.enrol("polygons", Visitor).play(chooser(always))
        rows = [f"b{number:023x},{prolific_id(number)},APPROVED" for number in (1, 2, 5, 6, 8, 9, 999)]
        export = "\n".join(["Submission id,Participant id,Status", *rows])
        self.post("polygons/payments/export", files={"export": ("export.csv", export.encode())})

    def import_trials(self):
        rows = [f"s{n},{colour},{colour if n else 'red'}" for n in range(2) for colour in ("red", "blue") * 3]
        table = "\n".join(["participant,category,response", *rows])
        self.post("patches/imports", files={"trials": ("earlier.csv", table.encode())})

    def train(self):
        options = [part for field, value in TINY.items() for part in ("--set", f"{field}={value}")]
        options += ["--set", "extended_images_per_cell=1"]
        self.run("train", "polygons", "small", "--factory", FACTORY, *options)
        self.run("train", "polygons", "test_resnet", "--no-wait", *options)
        (weights,) = self.settings.runs_dir.glob("*/weights.safetensors")
        shutil.copy(weights, self.out)
        study = self.study("polygons")
        source = open_stimuli(self.database, study.definition.stimuli)
        training = Training.start(Recipe("small", factory=FACTORY, **TINY), source, study.categories, 0)
        training.train(60, lambda progress: None, lambda: training.step >= 2)
        training.save_checkpoint(self.out / "checkpoint.safetensors")

    def keep_files(self):
        (self.out / "README").write_text(README)
        (self.out / "facts.json").write_text(json.dumps(self.facts, indent=1))
        (self.out / "study.toml").write_text(self.run("study", "show", "polygons"))
        self.run("export", "polygons", "--out", self.out / "trials.csv")
        self.run("backup", self.out / "backup.db")
        with (
            closing(sqlite3.connect(self.settings.data_dir / "eyetoeye.db")) as live,
            closing(sqlite3.connect(self.out / "eyetoeye.db")) as copy,
        ):
            live.backup(copy)

    def keep_postgresql(self):
        """The same data, restored into PostgreSQL by this version, which also queues the waiting run there."""
        url = self.processes.env["EYETOEYE_DATABASE_URL"] = os.environ["EYETOEYE_TEST_POSTGRES_URL"]
        self.run("restore", self.out / "backup.db")
        dump = subprocess.check_output(["pg_dump", "--inserts", "--no-owner", "--no-privileges", url], text=True)
        # Without psql's own commands, so that any client can run it.
        (self.out / "postgresql.sql").write_text(re.sub(r"(?m)^\\(un)?restrict .*\n", "", dump))


def draw_patches(folder):
    for channel, colour in ((0, "red"), (2, "blue")):
        (folder / colour).mkdir(parents=True)
        for number in range(8):
            pixels = np.zeros((32, 32, 3), np.uint8)
            pixels[number : number + 16, 8:24, channel] = 255 - 10 * number
            Image.fromarray(pixels).save(folder / colour / f"{colour}-{number}.png")


def without_owner(entry):
    return entry.replace(uid=0, gid=0, uname="", gname="", deep=False)


def main(target):
    with tempfile.TemporaryDirectory() as folder:
        lab = Lab(Path(folder))
        try:
            for name, changes in CHANGES.items():
                fields = tomllib.loads(Path(f"app/studies/builtin/{name}.toml").read_text())
                lab.add_study(merged(fields, changes))
            draw_patches(lab.folder / "patches")
            lab.add_study(OWN_IMAGES)
            lab.collect("polygons")
            lab.pay()
            for name in ("line-objects", "svrt", "patches"):
                lab.collect(name)
            lab.post("patches/payments/batches")
            lab.import_trials()
            lab.train()
            lab.keep_files()
            lab.keep_postgresql()
        finally:
            lab.processes.kill_all()
        with tarfile.open(target, "w:xz", preset=9) as archive:
            for path in sorted(lab.out.iterdir()):
                archive.add(path, path.name, filter=without_owner)


if __name__ == "__main__":
    main(sys.argv[1])
