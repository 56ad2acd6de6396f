"""Pages of rows by cursor. Ids only grow, so rows that arrive or go in between never shift a page."""

from collections.abc import Sequence
from typing import Annotated, Any

import sqlalchemy as sa
from fastapi import Query
from pydantic import BaseModel, Field

from app.store.connection import Database
from app.store.observers import IS_WHOLE, wait_until_stored
from app.store.schema import MAX_ID
from app.store.settled import last_settled_id
from app.store.tables.trials import observers

Cursor = Annotated[int, Query(ge=0, le=MAX_ID, description="The `next_cursor` of the page before.")]
Limit = Annotated[int, Query(ge=1, le=10_000, description="Rows on a page.")]


class Page[Item](BaseModel):
    items: list[Item]
    next_cursor: int | None = Field(description="Null on the last page.")


def page_of(rows: Sequence[dict[str, Any]], limit: int) -> dict[str, Any]:
    """Make a page from up to `limit + 1` rows, the last of which only shows that there is more."""
    return {"items": rows[:limit], "next_cursor": rows[limit - 1]["id"] if len(rows) > limit else None}


def after_cursor(database: Database, table: sa.Table, cursor: int) -> sa.ColumnElement[bool]:
    """Select the rows after the cursor, up to where none can be missing. Call it before the read begins."""
    return (table.c.id > cursor) & (table.c.id <= last_settled_id(database, table))


def whole_after_cursor(
    database: Database, table: sa.Table, cursor: int, study_id: int | None
) -> sa.ColumnElement[bool]:
    """Do the same for observers or trials. An import has its ids before it counts, so this waits for one under way."""
    settled = after_cursor(database, table, cursor)
    wait_until_stored(database, sa.true() if study_id is None else observers.c.study_id == study_id)
    return settled & IS_WHOLE


def fetch_page(database: Database, query: sa.Select[Any], limit: int) -> dict[str, Any]:
    query = query.order_by(None).order_by(query.selected_columns.id)
    with database.read() as connection:
        result = connection.execute(query.limit(limit + 1))
        names = [str(name) for name in result.keys()]  # noqa: SIM118 (not a dict)
        return page_of([dict(zip(names, row, strict=True)) for row in result], limit)
