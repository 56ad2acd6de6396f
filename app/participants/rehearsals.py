"""Removing previews and simulated participants."""

from app.database.connection import Database
from app.database.tables import observers
from app.studies.study import Study


def remove_rehearsals(database: Database, study: Study, source: str) -> int:
    """`source` is "simulated" or "preview"."""
    people = observers.delete().where(
        observers.c.study_id == study.id, observers.c.source == source, observers.c.kind == "human"
    )
    with database.write() as connection:
        return connection.execute(people).rowcount
