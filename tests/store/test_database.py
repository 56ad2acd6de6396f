import shutil
import sqlite3
from contextlib import closing
from importlib.resources import files

import pytest
import sqlalchemy as sa
from alembic import command
from typer.testing import CliRunner

from app.main import cli as commands
from app.runs.engine import job_client
from app.settings import Settings
from app.store import migrate
from app.store.backup import write_backup
from app.store.migrate import alembic_config
from app.store.participants import Participant
from app.store.rows import select_fields
from app.store.sqlite import copy_sqlite
from app.store.tables.participants import participants
from app.store.tables.studies import images
from app.store.tables.trials import observers
from app.studies.changes import save_study
from app.studies.study import latest_studies
from ml.errors import RefusedError
from tests.runs.helpers import queue
from tests.support import quick_definition, wait_for


def test_the_migrations_give_the_declared_tables(database):
    job_client(database.url)
    with database.write() as connection:
        command.check(alembic_config(connection))


def test_an_older_program_refuses_a_newer_database(database, cli):
    with database.write() as connection:
        connection.execute(sa.text("UPDATE alembic_version SET version_num = '9999'"))
    result = cli("user", "list")
    assert result.returncode == 1
    assert "newer eyetoeye" in result.stderr


def test_bad_settings_are_named(processes):
    processes.env |= {"EYETOEYE_PUBLIC_URL": "lab.example"}
    assert "EYETOEYE_PUBLIC_URL" in processes.run("user", "list").stderr
    processes.env |= {"EYETOEYE_PUBLIC_URL": "", "EYETOEYE_DATABASE_URL": "mysql://lab"}
    assert "EYETOEYE_DATABASE_URL" in processes.run("user", "list").stderr


REBUILD_STUDIES = """
import sqlalchemy as sa
from alembic import op

revision, down_revision = "later", "LATEST"


def upgrade():
    with op.batch_alter_table("studies", recreate="always") as table:
        table.add_column(sa.Column("added", sa.Text))
"""


def test_sqlite_is_copied_before_a_migration_and_loses_no_rows_in_one(tmp_path, monkeypatch):
    settings = Settings(data_dir=tmp_path / "data", database_url=None)
    database = migrate.open_database(settings)
    save_study(database, quick_definition(), by="test")
    with database.read() as connection:
        latest = connection.scalar(sa.text("SELECT version_num FROM alembic_version"))
    shutil.copytree(files("app.migrations"), tmp_path / "migrations")
    (tmp_path / "migrations/versions/later.py").write_text(REBUILD_STUDIES.replace("LATEST", latest))
    monkeypatch.setattr(migrate, "files", lambda _: tmp_path / "migrations")
    migrate.open_database(settings)
    for name, revision in [("eyetoeye.db", "later"), (f"eyetoeye.db.before-upgrade-from-{latest}", latest)]:
        with closing(sqlite3.connect(settings.data_dir / name)) as connection:
            found = connection.execute("SELECT version_num, (SELECT count(*) FROM stimuli) FROM alembic_version")
            assert found.fetchall() == [(revision, 36)]


@pytest.mark.parametrize(
    "command",
    [
        *("backup backup.db", "export polygons", "restore missing.db", "worker --check", "simulate polygons"),
        *("study list", "study show polygons", "study status polygons", "user list", "user token someone"),
        *("train polygons", "sweep polygons resnet18 --sizes 20", "audit polygons@1"),
    ],
)
def test_a_command_that_sets_nothing_up_creates_no_database(settings, tmp_path, monkeypatch, command):
    monkeypatch.chdir(tmp_path)
    env = {"EYETOEYE_DATA_DIR": str(settings.data_dir), "EYETOEYE_DATABASE_URL": settings.database_url or ""}
    with pytest.raises(RefusedError, match=r"no database at|names is empty|no file at"):
        CliRunner().invoke(commands, command.split(), env=env, catch_exceptions=False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ["what?", "my%20data", "100% [a]#b"])
def test_the_database_is_in_the_data_folder_whatever_that_is_called(tmp_path, name):
    settings = Settings(data_dir=tmp_path / name, database_url=None)
    with closing(migrate.open_database(settings)) as database:
        study = save_study(database, quick_definition(), by="test")
        assert len(queue(settings, database, study)) == len(job_client(database.url).list_workflows()) == 1
        write_backup(database, settings.data_dir / "copy?.db", lambda *_: None)
    assert [path.name for path in tmp_path.iterdir()] == [name]
    assert (settings.data_dir / "eyetoeye.db").stat().st_mode & 0o077 == 0
    assert (settings.data_dir / "copy?.db").stat().st_size


def test_a_database_that_was_kept_outside_its_folder_is_fetched_back(tmp_path):
    with closing(migrate.open_database(Settings(data_dir=tmp_path / "what?", database_url=None))) as database:
        save_study(database, quick_definition(), by="test")
    (tmp_path / "what?/eyetoeye.db").rename(tmp_path / "what")
    settings = Settings(data_dir=tmp_path / "what?", database_url=None)
    with closing(migrate.open_database(settings, create=False)) as database, database.read() as connection:
        assert [study.name for study in latest_studies(connection)] == ["polygons"]
    assert not (tmp_path / "what").exists()


def test_erased_rows_leave_the_folder_once_an_earlier_read_has_ended(tmp_path):
    settings, secret = Settings(data_dir=tmp_path, database_url=None), "a recruiter's id"

    def files_with_it():
        return [path.name for path in tmp_path.iterdir() if secret.encode() in path.read_bytes()]

    with closing(migrate.open_database(settings)) as database:
        with database.write() as connection:
            connection.execute(images.insert().values(hash=secret, png=b""))
        copy_sqlite(settings.sqlite_file, tmp_path / "eyetoeye.db.before-upgrade-from-0001")
        with database.read() as export:
            assert export.scalar(sa.select(images.c.hash)) == secret
            with database.write() as connection:
                connection.execute(images.delete())
            database.erase_log()
            assert files_with_it()
        wait_for(lambda: not files_with_it())


def test_a_field_that_two_joined_tables_have_must_be_chosen():
    with pytest.raises(TypeError, match=r"Participant\.seed could be any of observers\.seed, participants\.seed"):
        select_fields(Participant, observers, participants)
