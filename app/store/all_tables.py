"""The metadata with every table in it, for migrations and backups."""

from app.store.schema import metadata
from app.store.tables import accounts, participants, payments, runs, studies, trials, uploads  # noqa: F401

__all__ = ["metadata"]
