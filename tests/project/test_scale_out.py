"""Several web processes and workers on one database, and a proxy in front."""

import os

import httpx2
import psutil
import pytest
import sqlalchemy as sa

from app.runs.heartbeats import live_workers
from app.store.tables.trials import observers, trials
from tests.runs.helpers import ended, queue, run_when, trials_of
from tests.support import PASSWORD, Server, wait_for


@pytest.mark.skipif("EYETOEYE_TEST_POSTGRES_URL" not in os.environ, reason="EYETOEYE_TEST_POSTGRES_URL is not set")
def test_two_web_processes_and_two_workers_finish_although_a_worker_is_killed(
    settings, database, study, processes, tmp_path
):
    server = Server(processes, "--processes", "2")
    # Each worker has nothing but the database's URL, as on a machine of its own.
    workers = [
        processes.start("worker", EYETOEYE_DATA_DIR=str(tmp_path / name), EYETOEYE_WORKER_TIMEOUT_S="8")
        for name in "ab"
    ]

    def both_ready():
        with database.read() as connection:
            return len(live_workers(connection, settings)) == 2

    wait_for(both_ready)
    run_ids = queue(settings, database, study, seeds=4, stop_at_convergence=False, max_epochs=3)
    simulations = [
        processes.start("simulate", "polygons", "-n", "6", "--accuracy", "1", "--url", server.url) for _ in "ab"
    ]
    holders = {run_id: run_when(database, run_id, lambda run: run.checks).worker_id for run_id in run_ids[:2]}
    workers[0].kill()

    finished = {run_id: ended(database, run_id) for run_id in run_ids}
    assert [(run.status, len(trials_of(database, run.id))) for run in finished.values()] == [("done", 60)] * 4
    assert len(set(holders.values())) == 2
    assert len({run.worker_id for run in finished.values()}) == 1
    assert [simulation.wait() for simulation in simulations] == [0, 0]
    counts = sa.select(sa.func.count()).select_from(trials.join(observers)).where(observers.c.source == "simulated")
    with database.read() as connection:
        assert list(connection.scalars(counts.group_by(observers.c.id))) == [28] * 12
    assert sum("spawn_main" in " ".join(each.cmdline()) for each in psutil.Process(server.process.pid).children()) == 2


def test_links_cookies_and_limits_follow_a_trusted_proxy(server, study, login_secret):
    def behind_proxy(address):
        headers = {"host": "lab.example", "x-forwarded-proto": "https", "x-forwarded-for": address}
        return httpx2.Client(base_url=server.url, headers=headers | {"origin": "https://lab.example"})

    with behind_proxy("127.0.0.7") as guesser, behind_proxy("127.0.0.8") as colleague:
        statuses = [guesser.post("/login", data={"name": "not a name", "password": "x"}).status_code for _ in range(21)]
        assert statuses[-2:] == [422, 429]
        cookie = colleague.post("/login", data={"name": "experimenter", "password": PASSWORD}).headers["set-cookie"]
        assert {"Secure", "HttpOnly"} <= set(cookie.split("; "))
        page = colleague.get("/studies/polygons", headers={"cookie": cookie.partition(";")[0]})
        assert "https://lab.example/s/polygons" in page.text
