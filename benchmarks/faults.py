"""Faults under load. Afterwards every acknowledged trial must be stored exactly once, as it was answered."""

import argparse
import asyncio
import json
import os
import random
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

import sqlalchemy as sa
from crowd import Person
from harness import Site, new_site

from app.accounts.tokens import secret_hash
from app.store.tables.participants import participants
from app.store.tables.trials import trials

PEOPLE, PACE_S = 100, 0.1
OUTAGE_S = 3
# So long that nobody finishes before the faults do.
LONG_TEST = {"images_per_cell": 200, "block_trials": 100}
# So short that a person could keep this pace.
BRIEF_TRIALS = {"fixation_ms": 0, "exposure_ms": 10, "correct_feedback_ms": 0, "incorrect_feedback_ms": 0}


async def under_load(site: Site, fault: Callable[[], object], times: int) -> dict[str, float]:
    study = site.open_study("polygons", test=LONG_TEST, **BRIEF_TRIALS)
    people = [Person(site.port, study, number) for number in range(PEOPLE)]
    over = asyncio.Event()

    async def take_part(person: Person) -> None:
        await person.enrol()
        while not over.is_set() and (person.block or await person.load_block()):
            await person.answer()
            await asyncio.sleep(person.random.uniform(0, 2 * PACE_S))

    async def until_all_have_gone_on() -> float:
        started_s, counts = time.perf_counter(), [len(person.acknowledged) for person in people]
        while not crowd.done() and any(len(each.acknowledged) == n for each, n in zip(people, counts, strict=True)):
            await asyncio.sleep(0.02)
        return time.perf_counter() - started_s

    crowd = asyncio.gather(*map(take_part, people))
    await until_all_have_gone_on()
    recoveries_s, moments = [], random.Random(0)
    for _ in range(times):
        await asyncio.sleep(moments.uniform(0.1, 0.5))
        await asyncio.to_thread(fault)
        recoveries_s.append(await until_all_have_gone_on())
    over.set()
    await crowd

    query = sa.select(participants.c.secret_hash, trials.c.position, trials.c.response)
    with site.database.read() as connection:
        stored = Counter(map(tuple, connection.execute(query.join(trials, trials.c.observer_id == participants.c.id))))
        accused = connection.execute(sa.select(sa.func.count(participants.c.impossible))).scalar_one()
    acknowledged = Counter(
        (secret_hash(person.secret), position, study.categories[button])
        for person in people
        for position, button in enumerate(person.acknowledged, 1)
    )
    return {
        "acknowledged": acknowledged.total(),
        "retries": sum(person.retries for person in people),
        "lost": (acknowledged - stored).total(),
        "doubled": (stored - acknowledged).total(),
        "taken_for_scripts": accused,
        "slowest_recovery_s": round(max(recoveries_s), 2),
    }


def kill_and_restart(site: Site) -> None:
    site.processes[-1].kill()
    site.processes[-1].wait()
    site.serve()


def fill_for_a_while(folder: Path) -> None:
    ballast = folder / "ballast"
    with ballast.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(os.urandom(4096))
    time.sleep(OUTAGE_S)
    ballast.unlink()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=20)
    parser.add_argument(
        "--small-disk", type=Path, help="a folder on a file system of 100 MB or so, which may be filled"
    )
    parser.add_argument("--database-url", help="an empty PostgreSQL database")
    parser.add_argument("--restart-command", help="a shell command that restarts that database's server")
    options = parser.parse_args()
    faults: dict[str, tuple[str | None, Path | None, Callable[[Site], object], int]] = {}
    if options.kills:
        faults["kill"] = (None, None, kill_and_restart, options.kills)
    if options.small_disk:
        faults["full_disk"] = (None, options.small_disk, lambda site: fill_for_a_while(site.settings.data_dir), 3)
    if options.database_url and options.restart_command:
        restart = options.restart_command
        faults["postgresql_restart"] = (
            options.database_url,
            None,
            lambda _: subprocess.run(restart, shell=True, check=True),
            3,
        )
    figures: dict[str, float] = {}
    for name, (database_url, parent, fault, times) in faults.items():
        with new_site(database_url, parent) as site:
            site.serve()
            found = asyncio.run(under_load(site, partial(fault, site), times))
        print(f"{name} x{times}: " + ", ".join(f"{key} {value:,}" for key, value in found.items()), flush=True)
        figures |= {f"{name}_{key}": value for key, value in found.items()}
    print(json.dumps(figures))
    if any(value for name, value in figures.items() if name.endswith(("_lost", "_doubled", "_taken_for_scripts"))):
        raise SystemExit(1)


if __name__ == "__main__":
    main()
