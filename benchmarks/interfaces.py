"""Every page, endpoint, export and command, on a small study and on 100,000 and 1,000,000 trials, with peak memory."""

import argparse
import json
import random
import statistics
import subprocess
import tempfile
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

import httpx2
import psutil
import sqlalchemy as sa
from harness import EYETOEYE, Site, new_site, timed

from app.collection import enrolment
from app.collection.courses import Courses
from app.collection.intake import take_deliveries
from app.collection.messages import Delivery, Enrolment, Opening
from app.collection.records import require_participant
from app.collection.simulation import SCREEN, guesser, perfect_trial
from app.design.course import Progress
from app.design.network_plan import plan_from
from app.design.observers.observations import Observation, Trial
from app.design.texts import consent_version, text_html
from app.reports.exports.downloads import FORMATS
from app.runs.queue import find_run, queue_runs
from app.runs.storing import store_observations
from app.store.schema import now
from app.store.tables.participants import participants
from app.store.tables.runs import runs
from app.store.tables.trials import trials
from app.studies.exclusions import apply_exclusions
from app.studies.stimuli import stored_stimuli
from app.studies.study import Study

STUDY = "/studies/polygons"
PAGES = [
    *("/", "/account", "/docs", "/openapi.json", "/healthz", "/s/polygons", "/studies/new", STUDY),
    *(f"{STUDY}/{tail}" for tail in ("stimuli", "participants", "participants/1", "payments", "runs", "runs/1")),
    *(f"{STUDY}/{tail}" for tail in ("data", "edit", "study.toml", "results", "results/comparison", "results/images")),
    *(f"{STUDY}/results/{tail}" for tail in ("stimuli/{image}", "charts/accuracy.json", "charts/accuracy.csv")),
    *(f"{STUDY}/{tail}" for tail in ("audit", "representations", "representations/charts/grid.json")),
    *("/replications/shape", "/replications/svrt"),
    *("/images/{image}.png", "/api/v1/studies", "/api/v1/runs", "/api/v1/observers?study=polygons"),
    *(f"/api/v1/trials?{query}" for query in ("study=polygons", "observer=p002", "kind=network", "condition=rot1")),
    "/api/v1/estimates?study=polygons&observer=humans",
]
DOWNLOADS = [
    *(f"{STUDY}/data/{name}" for name in FORMATS),
    f"{STUDY}/participants.csv",
    *(f"{STUDY}/results/charts/accuracy.{kind}" for kind in ("svg", "pdf", "png")),
]
COMMANDS = [
    "--help",
    "study list",
    "user list",
    "stimuli polygons --out images",
    "export polygons --out trials.csv",
    "analyse trials.csv --baseline base",
    "simulate polygons -n 2",
    "backup backup.db",
]
RECORD = {
    "outcome": "Simulated",
    "weights": {"source": "none", "sha256": ""},
    "versions": {"torch": "none"},
    "precision": "none",
    "device_name": "none",
    "ridge": 0,
}


class Timing(NamedTuple):
    first_ms: float
    # The median of later requests, where there were any.
    ms: float
    peak_mb: float


def add_people(site: Site, study: Study, wanted_trials: int) -> None:
    """Simulated answers, stored as real participants' are so that every page has work to do."""
    joining = Enrolment.model_validate(
        {"consent_version": consent_version(text_html(study.definition, "consent")), "screen": SCREEN}
    )
    stored, courses = 0, Courses()
    while stored < wanted_trials:
        secret = f"person {stored}"
        with site.database.write() as connection:
            enrolment.enrol(connection, study.name, secret, joining, logged_in=False)
            participant = require_participant(connection, secret)
            enrolment.open_tab(connection, participant, Opening(tab="tab"))
            course, progress, answers = courses.of(connection, participant), Progress(), []
            learning, tested = guesser(1, {}, ""), guesser(0.6, {"shear2": 0.4}, str(stored))
            while not progress.outcome:
                block = list(course.take_block(tested if progress.passed_after else learning, progress))
                for place, response, progress in block:
                    answers.append(perfect_trial(study, progress.answered, place.item.choices.index(response)))
            delivery = Delivery.model_validate({"tab": "tab", "trials": answers})
            take_deliveries(courses, connection, [(secret, delivery)])
            # They answered in no time, which the server takes for a script's work.
            connection.execute(participants.update().where(participants.c.id == participant.id).values(impossible=None))
            apply_exclusions(connection, study, [participant.id])
        stored += len(answers)


def add_networks(site: Site, study: Study) -> str:
    """Two networks of three seeds that answer at random. Gives one image's hash."""
    for network in ("vgg16", "resnet18"):
        for run_id in queue_runs(
            site.settings,
            site.database,
            study,
            plan_from({"network": network, "seeds": 3, "task": "participant"}),
            by="",
        ):
            with site.database.write() as connection:
                run, guess = find_run(connection, run_id), random.Random(run_id)
                test = [each for each in stored_stimuli(connection, study.id) if each.phase == "test"]
                items = study.procedure.task.items(test, study.procedure.test_choices)
                answers = [Trial(each, guess.choice([each.expected, *study.categories])) for each in items]
                ended = {
                    "status": "done",
                    "started_at": now(),
                    "finished_at": now(),
                    "record": RECORD,
                }
                connection.execute(runs.update().where(runs.c.id == run_id).values(ended))
            store_observations(site.database, study, run, [Observation(answers)])
    return test[0].hash


@contextmanager
def peak_memory(pid: int) -> Iterator[list[float]]:
    """Samples of the resident megabytes of the process and all its children."""
    samples, over = [0.0], threading.Event()

    def sample() -> None:
        with suppress(psutil.Error):
            parent = psutil.Process(pid)
            while not over.wait(0.05 if len(samples) > 1 else 0):
                family = [parent, *parent.children(recursive=True)]
                with suppress(psutil.Error):
                    samples.append(sum(each.memory_info().rss for each in family) / 1e6)

    sampler = threading.Thread(target=sample)
    sampler.start()
    yield samples
    over.set()
    sampler.join()


def time_request(client: httpx2.Client, pid: int, path: str, repeats: int) -> Timing:
    times_s: list[float] = []
    with peak_memory(pid) as samples:
        for _ in range(1 + repeats):
            with timed(times_s), client.stream("GET", path) as response:
                for _ in response.raise_for_status().iter_raw():
                    pass
    return Timing(1000 * times_s[0], 1000 * statistics.median(times_s[1:] or times_s), max(samples))


def time_command(site: Site, command: str, folder: str, **env: str) -> Timing:
    times_s: list[float] = []
    with timed(times_s):
        process = subprocess.Popen(
            [*EYETOEYE, *command.split()], env=site.env | env, cwd=folder, stdout=subprocess.DEVNULL
        )
        with peak_memory(process.pid) as samples:
            if process.wait():
                raise RuntimeError(f"`eyetoeye {command}` failed.")
    return Timing(1000 * times_s[0], 1000 * times_s[0], max(samples))


def measure(site: Site, wanted_trials: int, parts: list[str]) -> Iterator[tuple[str, str, Timing]]:
    study = site.open_study()
    add_people(site, study, wanted_trials)
    image = add_networks(site, study)
    with site.database.read() as connection:
        print(f"\n{connection.scalar(sa.select(sa.func.count()).select_from(trials)):,} simulated trials")
    headers = {"Authorization": f"Bearer {site.token()}"}
    times_s: list[float] = []
    with timed(times_s):
        server = site.serve()
        client = httpx2.Client(base_url=site.url, headers=headers, timeout=900)
        client.get("/healthz")
    yield "start", "server ready", Timing(1000 * times_s[0], 1000 * times_s[0], 0)
    yield "start", "first page of the dashboard", time_request(client, server.pid, "/", 0)
    # A large study's pages do not wait for its analysis, but a download does. They are timed once it is there.
    yield "analysis", "first analysis", time_request(client, server.pid, f"{STUDY}/results/charts/accuracy.csv", 0)
    for path in PAGES if "pages" in parts else ():
        yield "page", path, time_request(client, server.pid, path.format(image=image), 3)
    for path in DOWNLOADS if "downloads" in parts else ():
        yield "download", path, time_request(client, server.pid, path, 0)
    if "commands" in parts:
        with tempfile.TemporaryDirectory() as folder:
            for command in COMMANDS:
                yield "command", f"eyetoeye {command}", time_command(site, command, folder)
            empty = {"EYETOEYE_DATA_DIR": str(Path(folder) / "restored"), "EYETOEYE_DATABASE_URL": ""}
            yield "command", "eyetoeye restore backup.db", time_command(site, "restore backup.db", folder, **empty)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[3000, 100_000, 1_000_000])
    parts = ["pages", "downloads", "commands"]
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts)
    options = parser.parse_args()
    figures: dict[str, float] = {}
    for size in options.trials:
        with new_site() as site:
            for kind, name, timing in measure(site, size, options.parts):
                print(
                    f"{name:<62}first {timing.first_ms:>8.0f} ms  then {timing.ms:>8.0f} ms  {timing.peak_mb:>6.0f} MB",
                    flush=True,
                )
                for key, value in (
                    (f"slowest_{kind}_ms_{size}", timing.ms),
                    (f"peak_{kind}_mb_{size}", timing.peak_mb),
                ):
                    figures[key] = max(figures.get(key, 0), round(value))
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
