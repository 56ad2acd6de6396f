"""Large writes beside participants' small ones."""

import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import filelock
import httpx2
import pytest
import sqlalchemy as sa

from app.store.connection import Database
from app.store.tables.studies import study_changes
from app.store.tables.trials import observers, trials
from app.studies.changes import log_change
from app.web.dependencies import LOGIN_COOKIE
from tests.collection.play import play_over_http
from tests.reports.sample import PERSON, add_observer
from tests.studies.samples import post_trials
from tests.support import wait_for

IMPORT = "/studies/polygons/imports"
ON_POSTGRESQL = "EYETOEYE_TEST_POSTGRES_URL" in os.environ


def trial_file(people, trials_each):
    rows = (f"p{person},base,1,1,image{trial}\n" for person in range(people) for trial in range(trials_each))
    return "participant,condition,category,response,stimulus\n" + "".join(rows)


@pytest.mark.skipif(ON_POSTGRESQL, reason="PostgreSQL has many writers at once")
def test_a_waiting_writer_goes_before_the_next_slice_of_a_bulk_write(settings, database, study):
    """Each `Database` has connections of its own, as each process has."""

    def is_waiting():
        try:
            with filelock.FileLock(f"{settings.sqlite_file}-turn", blocking=False):
                return False
        except filelock.Timeout:
            return True

    def write(writer, who):
        with writer.write() as connection:
            log_change(connection, study.id, who, "")

    with closing(Database(database.url)) as front, ThreadPoolExecutor() as threads:
        for _ in range(20):
            with database.write():
                participant = threads.submit(write, front, "participant")
                wait_for(is_waiting, timeout_s=10)
            write(database, "bulk")
            participant.result()
    with database.read() as connection:
        order = connection.scalars(sa.select(study_changes.c.by).order_by(study_changes.c.id)).all()
    assert order[-40:] == ["participant", "bulk"] * 20


def test_no_transaction_of_an_import_or_its_removal_grows_with_it(dashboard, database, study):
    counts = []

    def count_trials(connection):
        counts.append(connection.scalar(sa.select(sa.func.count()).select_from(trials)))

    sa.event.listen(database.writer, "commit", count_trials)
    assert "go" in post_trials(dashboard, IMPORT, {"a.csv": trial_file(2, 6000)})
    assert dashboard.post(f"{IMPORT}/1/remove").status_code == 200
    assert (max(counts), counts[-1]) == (12_000, 0)
    assert max(abs(after - before) for before, after in zip([0, *counts], counts, strict=False)) <= 2000


def follow(client, cursor):
    page = client.get("/api/v1/trials", params={"cursor": cursor, "limit": 500}).json()
    assert not any(trial["excluded"] for trial in page["items"] if trial["source"] == "imported")
    return [trial["id"] for trial in page["items"]]


@pytest.mark.skipif(not ON_POSTGRESQL, reason="EYETOEYE_TEST_POSTGRES_URL is not set")
def test_the_cursor_does_not_pass_a_trial_that_is_committed_late(dashboard, database, study):
    slow = add_observer(database, study, "p001", PERSON)
    late = {"study_id": study.id, "observer_id": slow, "position": 999, "phase": "test", "correct": True}
    late |= {"category": "1", "condition": "base", "expected": "1"}
    with ThreadPoolExecutor() as threads:
        with database.write() as connection:
            connection.execute(trials.insert(), late)
            add_observer(database, study, "p002", PERSON)
            page = threads.submit(follow, dashboard, 0)
            waiting = sa.text("SELECT count(*) FROM pg_stat_activity WHERE query LIKE 'SELECT virtualtransaction%'")

            def has_looked():
                with database.read() as watcher:
                    return page.done() or watcher.scalar(waiting)

            wait_for(has_looked)
        assert page.result() == list(range(1, 42))


@pytest.mark.slow
def test_a_cursor_followed_during_an_import_and_live_collection_gives_every_trial_once(
    server, database, study, login_secret
):
    imported = threading.Event()

    def client():
        return httpx2.Client(base_url=server.url, cookies={LOGIN_COOKIE: login_secret}, timeout=120)

    def collect():
        with client() as own:
            while not imported.is_set():
                play_over_http(own, database, study)

    def upload():
        try:
            with client() as own:
                return post_trials(own, IMPORT, {"a.csv": trial_file(8, 2000)})
        finally:
            imported.set()

    seen = [0]
    with ThreadPoolExecutor() as threads, client() as analyst:
        writers = [threads.submit(work) for work in (upload, collect, collect)]
        while True:
            is_over = all(each.done() for each in writers)
            seen += (page := follow(analyst, seen[-1]))
            if is_over and not page:
                break
    assert ["go" in writers[0].result(), writers[1].result(), writers[2].result()] == [True, None, None]
    with database.read() as connection:
        stored = connection.execute(
            sa.select(trials.c.id, observers.c.source).join(observers).order_by(trials.c.id)
        ).all()
    assert seen[1:] == [row.id for row in stored]
    sources = [row.source for row in stored]
    during = sources[sources.index("imported") : len(sources) - sources[::-1].index("imported")]
    assert sources.count("imported") == 16_000 and "collected" in during
