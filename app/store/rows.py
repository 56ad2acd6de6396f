"""Rows with real types: a dataclass names the columns that a query reads."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import sqlalchemy as sa


def select_fields(kind: Any, *tables: sa.Table, **chosen: sa.Column[Any]) -> sa.Select[Any]:
    """Select the column of these tables that has each field's name. Keys come from the first table.

    Any other name that several of them have must be `chosen`, so that a new column cannot take another's place.
    """
    columns = []
    for name in (each.name for each in fields(kind)):
        found = [chosen[name]] if name in chosen else [table.c[name] for table in tables if name in table.c]
        if len(found) > 1 and name not in ("id", "study_id"):
            raise TypeError(f"{kind.__name__}.{name} could be any of {', '.join(map(str, found))}")
        columns.append(found[0])
    return sa.select(*columns)


def read_rows[Kind](kind: Callable[..., Kind], result: sa.Result[Any]) -> list[Kind]:
    """Read a result whose columns are in the order of the type's fields."""
    return [kind(*row) for row in result]


def first_row[Kind](kind: Callable[..., Kind], result: sa.Result[Any]) -> Kind | None:
    row = result.first()
    return None if row is None else kind(*row)
