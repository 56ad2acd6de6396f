"""Storing trials under load, beside oTree, on loopback. Takes about five minutes; the first run installs oTree."""

import argparse
import asyncio
import gc
import json
import random
import resource
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path

import otree_baseline
import uvloop
from crowd import Person, skip_waiting
from harness import Site, cpu_s, new_site, percentile_ms, timed
from heavy_work import Experimenter

from app.collection.simulation import perfect_trial
from app.design.network_plan import plan_from
from app.runs.queue import find_run, queue_runs
from app.studies.study import Study

SATURATING_CLIENTS = 300
PACED_PEOPLE, PACE_S, PACED_FOR_S = 1000, 2.5, 60
ARRIVING_PEOPLE, ARRIVING_WITHIN_S = 300, 10


async def ready_people(site: Site, study: Study, count: int) -> list[Person]:
    people = [Person(site.port, study, number) for number in range(count)]
    for person in people:
        await person.enrol()
        await person.load_block()
    skip_waiting(site.database)
    return people


async def answer(person: Person, trials: int) -> None:
    for _ in range(trials):
        await person.answer()


async def saturated(site: Site, study: Study, pid: int) -> float:
    """Trials a CPU-second of the server, one a request, each authenticated, checked, scored and committed."""
    people = await ready_people(site, study, SATURATING_CLIENTS)
    before_s = cpu_s(pid)
    await asyncio.gather(*(answer(person, 40) for person in people))
    return 40 * len(people) / (cpu_s(pid) - before_s)


async def paced(people: list[Person], until: Awaitable[object]) -> tuple[list[float], list[float]]:
    """Give the seconds that each acknowledgement took, and those that each next block did."""
    trials_s: list[float] = []
    blocks_s: list[float] = []
    over = asyncio.ensure_future(until)

    async def take_part(person: Person) -> None:
        due_s = time.perf_counter() + person.random.uniform(0, PACE_S)
        while True:
            await asyncio.sleep(due_s - time.perf_counter())
            if over.done():
                return
            await person.answer()
            # From when it was due, so that a slow answer cannot hide the next one's wait.
            trials_s.append(time.perf_counter() - due_s)
            due_s += PACE_S
            if not person.block:
                with timed(blocks_s):
                    await person.load_block()

    await asyncio.gather(over, *map(take_part, people))
    return trials_s, blocks_s


async def spread_crowd(site: Site, study: Study) -> list[Person]:
    """They are spread over the first block, as people who arrived at different times would be."""
    people = await ready_people(site, study, PACED_PEOPLE)
    await asyncio.gather(*(answer(person, person.random.randrange(40)) for person in people))
    for person in people:
        person.close()
    return people


async def arrivals(site: Site, study: Study) -> dict[str, float]:
    """From following the link to holding the first block's images, with no time spent reading."""
    assets = [f"/static/participant/{each.name}" for each in (files("app.static") / "participant").iterdir()]
    waits_s: list[float] = []

    async def arrive(number: int) -> None:
        person = Person(site.port, study, number)
        await asyncio.sleep(random.Random(number).uniform(0, ARRIVING_WITHIN_S))
        with timed(waits_s):
            for path in (f"/s/{study.name}", *assets):
                await person.ask(path)
            await person.enrol()
            await person.load_block()
        person.close()

    await asyncio.gather(*map(arrive, range(ARRIVING_PEOPLE)))
    return {"arrival_p50_ms": percentile_ms(waits_s, 0.5), "arrival_p99_ms": percentile_ms(waits_s, 0.99)}


@contextmanager
def training(site: Site, study: Study, figures: dict[str, float]) -> Iterator[None]:
    """VGG-16, from random weights so that nothing is downloaded, on every core."""
    plan = plan_from({"weights": "scratch", "stop_at_convergence": False})
    (run_id,) = queue_runs(site.settings, site.database, study, plan, by="benchmark")
    site.start("worker")

    def step() -> int:
        with site.database.read() as connection:
            run = find_run(connection, run_id)
        if run.error:
            raise RuntimeError(run.error)
        return int(run.progress.get("step", 0))

    while not (first := step()):
        time.sleep(0.5)
    yield
    figures["training_steps_meanwhile"] = step() - first


async def under_training(site: Site, study: Study, pid: int) -> dict[str, float]:
    people = await spread_crowd(site, study)
    figures: dict[str, float] = {}
    with training(site, study, figures):
        before_s = cpu_s(pid)
        trials_s, blocks_s = await paced(people, asyncio.sleep(PACED_FOR_S))
        figures |= {
            "paced_p50_ms": percentile_ms(trials_s, 0.5),
            "paced_p99_ms": percentile_ms(trials_s, 0.99),
            "paced_next_block_p99_ms": percentile_ms(blocks_s, 0.99),
            "paced_server_cores": (cpu_s(pid) - before_s) / PACED_FOR_S,
        }
        figures |= await arrivals(site, site.open_study("arrivals"))
    return figures


async def under_heavy_work(site: Site, study: Study) -> dict[str, float]:
    """The same people go on answering through one job after another."""
    experimenter, figures = Experimenter(site), dict[str, float]()
    people = await spread_crowd(site, study)
    for name, job in experimenter.jobs().items():
        job_s: list[float] = []
        trials_s, _ = await paced(people, asyncio.to_thread(run_timed, job, job_s))
        figures |= {
            f"{name}_s": job_s[0],
            f"{name}_acknowledged": len(trials_s),
            f"{name}_p50_ms": percentile_ms(trials_s, 0.5),
            f"{name}_p99_ms": percentile_ms(trials_s, 0.99),
            f"{name}_slowest_ms": 1000 * max(trials_s),
        }
        print(f"The {name} took {job_s[0]:.0f} s.", flush=True)
    return figures | {"heavy_work_retries": sum(person.retries for person in people)}


def run_timed(job: Callable[[], object], times_s: list[float]) -> None:
    with timed(times_s):
        job()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--otree", type=Path, default=Path(tempfile.gettempdir()) / "eyetoeye-otree", help="its environment"
    )
    parser.add_argument("--database-url", help="an empty database; SQLite by default")
    parser.add_argument("--only", choices=["saturated", "heavy", "paced"])
    options = parser.parse_args()
    resource.setrlimit(resource.RLIMIT_NOFILE, (4096, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))
    # A pause of the collector in this process would be timed as the server's.
    gc.disable()
    figures: dict[str, float] = {}
    with new_site(options.database_url) as site:
        if options.only in (None, "saturated"):
            study, server = site.open_study("saturated"), site.serve()
            trials = [perfect_trial(study, position, 0) for position in range(1, 11)]
            ours = uvloop.run(saturated(site, study, server.pid))
            server.terminate()
            server.wait()
            theirs = otree_baseline.trials_per_cpu_s(otree_baseline.install(options.otree), SATURATING_CLIENTS, trials)
            figures |= {
                "trials_per_cpu_s": ours,
                "otree_trials_per_cpu_s": theirs,
                "trials_per_cpu_s_vs_otree": ours / theirs,
            }
        if options.only in (None, "heavy"):
            # With a test of 1,000 trials, nobody finishes before the last job does.
            study, server = site.open_study("heavy", test={"images_per_cell": 50}), site.serve()
            figures |= uvloop.run(under_heavy_work(site, study))
            server.terminate()
            server.wait()
        if options.only in (None, "paced"):
            figures |= uvloop.run(under_training(site, site.open_study(), site.serve().pid))
    for name, value in figures.items():
        print(f"{name:<30}{value:>10.2f}")
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
