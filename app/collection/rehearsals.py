"""Removing previews and simulated participants."""

from app.store.connection import Database
from app.store.observers import remove_observers, start_removing
from app.store.tables.trials import observers
from app.studies.study import Study


def remove_rehearsals(database: Database, study: Study, source: str) -> int:
    """`source` is "simulated" or "preview"."""
    people = (observers.c.study_id == study.id, observers.c.source == source, observers.c.kind == "human")
    with database.write() as connection:
        observer_ids = start_removing(connection, *people)
    remove_observers(database, observer_ids)
    return len(observer_ids)
