import sqlalchemy as sa
from alembic import command

from app.database.migrate import alembic_config
from app.runs.engine import job_client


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
