import shutil
import sqlite3
from contextlib import closing
from importlib.resources import files

import sqlalchemy as sa
from alembic import command

from app.database import migrate
from app.database.migrate import alembic_config
from app.runs.engine import job_client
from app.settings import Settings
from app.studies.changes import save_study
from tests.support import quick_definition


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
