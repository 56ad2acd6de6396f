"""Rows with real types: a dataclass names the columns that a query reads."""

from collections.abc import Callable
from dataclasses import fields
from typing import Any

import sqlalchemy as sa


def select_fields(kind: Any, *tables: sa.Table) -> sa.Select[Any]:
    """Select a column for each field of a dataclass, from the first of these tables that has one of its name."""
    return sa.select(*(next(table.c[each.name] for table in tables if each.name in table.c) for each in fields(kind)))


def read_rows[Kind](kind: Callable[..., Kind], result: sa.Result[Any]) -> list[Kind]:
    """Read a result whose columns are in the order of the type's fields."""
    return [kind(*row) for row in result]


def first_row[Kind](kind: Callable[..., Kind], result: sa.Result[Any]) -> Kind | None:
    row = result.first()
    return None if row is None else kind(*row)
