"""The metadata with every subject's tables in it, for migrations and backups."""

from importlib import import_module

from app.database.schema import metadata

for subject in ("accounts", "database", "participants", "runs", "studies", "uploads"):
    import_module(f"app.{subject}.tables")
import_module("app.participants.payment_tables")
import_module("app.participants.intake_tables")

__all__ = ["metadata"]
