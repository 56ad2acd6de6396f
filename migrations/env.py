"""Alembic's entry point. The connection, already in a transaction, comes from app/store/migrate.py."""

from typing import Any, Literal

from alembic import context

from app.store.all_tables import metadata
from app.store.schema import Moment


def is_ours(name: str | None, kind: str, _parents: Any) -> bool:
    # On SQLite the job engine keeps its own tables in the same file.
    return kind != "table" or name in metadata.tables


def render_item(kind: str, item: Any, _context: Any) -> str | Literal[False]:
    # A migration must not import application code, which will have moved on by the time it is run.
    return "sa.DateTime()" if kind == "type" and isinstance(item, Moment) else False


context.configure(
    connection=context.config.attributes["connection"],
    target_metadata=metadata,
    include_name=is_ours,
    render_item=render_item,
    render_as_batch=True,
    transactional_ddl=True,
)
context.run_migrations()
