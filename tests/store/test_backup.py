import threading
from contextlib import closing

import httpx2
import pytest

from app.reports.service import study_estimates
from app.runs.engine import job_client
from app.runs.evaluations import LandscapePlan, queue_evaluation
from app.runs.queue import find_run
from app.store.backup import TABLES
from app.store.connection import Database
from app.store.tables.runs import runs
from app.store.tables.studies import images
from app.store.trials import FIELDS, load_trials
from tests.collection.play import play_over_http
from tests.runs.helpers import ended, queue
from tests.support import wait_for


def rows_of(database):
    with database.read() as connection:
        return {table.name: connection.execute(table.select().order_by(*table.primary_key)).all() for table in TABLES}


def two_in_three(phase, stimulus):
    return phase == "training" or int(stimulus.hash, 16) % 3 > 0


@pytest.mark.slow
def test_a_backup_taken_under_load_restores_to_the_same_trials_and_estimates(
    settings, database, study, add_study, server, processes, login_secret, tmp_path
):
    """With EYETOEYE_TEST_POSTGRES_URL this goes from PostgreSQL to SQLite and back."""
    busy, over, finished = add_study(name="busy"), threading.Event(), []

    def collect():
        with httpx2.Client(base_url=server.url) as client:
            while not over.wait(0.05):
                finished.append(play_over_http(client, database, busy))

    with httpx2.Client(base_url=server.url) as client:
        for _ in range(3):
            play_over_http(client, database, study, two_in_three)
    (run_id,) = queue(settings, database, study, max_epochs=1)
    collector = threading.Thread(target=collect)
    collector.start()
    finished_before = len(wait_for(lambda: list(finished)))
    assert processes.run("backup", "backup.db").returncode == 0
    over.set()
    collector.join()
    server.kill()
    assert len(finished) > finished_before
    assert (tmp_path / "backup.db").stat().st_mode & 0o077 == 0

    original = dict(processes.env)
    processes.env |= {"EYETOEYE_DATA_DIR": str(tmp_path / "restored"), "EYETOEYE_DATABASE_URL": ""}
    assert processes.run("restore", "backup.db").returncode == 0
    estimates = study_estimates(database, study)
    with closing(Database(f"sqlite:///{tmp_path}/restored/eyetoeye.db")) as restored:
        assert study_estimates(restored, study) == estimates != []
        copied = rows_of(restored)
        with restored.read() as copy, database.read() as source:
            # Whoever was under way at the backup has finished since, and so is no longer excluded.
            fields = [name for name in FIELDS if name not in ("excluded", "exclusion")]
            kept, collected = (load_trials(each, busy.id, fields) for each in (copy, source))
    assert 28 * finished_before <= len(kept) <= len(collected)
    assert kept.equals(collected.head(len(kept)))
    # One moment: each participant's count is that of their trials.
    assert sum(row.answered for row in copied["participants"]) == len(copied["trials"])

    processes.env = original
    assert "never overwrites" in processes.run("restore", "backup.db").stderr
    with database.write() as connection:
        for table in reversed(TABLES):
            connection.execute(table.delete())
        if connection.dialect.name == "postgresql":
            connection.exec_driver_sql("ALTER SEQUENCE trials_id_seq RESTART")
    assert processes.run("restore", "backup.db").returncode == 0
    assert rows_of(database) == copied
    assert study_estimates(database, study) == estimates
    processes.start("worker")
    assert ended(database, run_id).status == "done"


@pytest.mark.parametrize(
    ("content", "cause"), [(b"participant,response\n" * 50, "not a database"), (b"", "not an eyetoeye backup")]
)
def test_other_files_are_neither_restored_nor_overwritten(cli, tmp_path, content, cause):
    (tmp_path / "other").write_bytes(content)
    assert cause in cli("restore", "other").stderr
    assert "already exists" in cli("backup", "other").stderr
    assert (tmp_path / "other").read_bytes() == content


def test_an_evaluation_that_was_waiting_is_queued_again(settings, database, study, processes, tmp_path):
    (run_id,) = queue(settings, database, study)
    with database.write() as connection:
        connection.execute(runs.update().values(status="done"))
        run = find_run(connection, run_id)
    queue_evaluation(database, study, run, LandscapePlan(), by="test")
    processes.run("backup", "backup.db")
    processes.env |= {"EYETOEYE_DATA_DIR": str(tmp_path / "restored"), "EYETOEYE_DATABASE_URL": ""}
    assert processes.run("restore", "backup.db").returncode == 0
    (job,) = job_client(f"sqlite:///{tmp_path}/restored/eyetoeye.db").list_workflows()
    assert (job.workflow_id, job.status) == (rows_of(database)["evaluations"][0].key, "ENQUEUED")


def test_a_killed_backup_leaves_nothing(database, study, processes, tmp_path):
    with database.write() as connection:
        connection.execute(images.insert(), [{"hash": str(n), "png": bytes(100_000)} for n in range(1000)])
    (folder := tmp_path / "backups").mkdir()
    backup = processes.start("backup", folder / "backup.db")
    wait_for(lambda: list(folder.glob("*/backup.db")))
    backup.kill()
    assert backup.wait() != 0
    wait_for(lambda: not list(folder.iterdir()), timeout_s=20)
