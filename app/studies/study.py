"""Stored studies, and finding them."""

import hashlib
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal

import sqlalchemy as sa

from app.design.definition import NO_IMAGES, Definition
from app.design.options import STORED
from app.design.procedure import Procedure
from app.errors import NotFoundError
from app.store.tables.studies import studies
from ml.stimuli.catalogue import is_battery

# In a draft only experimenters can take the study. In preview anyone with the link can, and nobody counts.
Status = Literal["draft", "preview", "open", "closed"]


@dataclass(frozen=True)
class Study:
    id: int
    version: int
    latest: bool
    status: Status
    definition: Definition
    variant: str

    @property
    def name(self) -> str:
        return self.definition.name

    @property
    def ref(self) -> str:
        """What `find_study` takes: the name for the latest version, `name@2` for an earlier one."""
        return self.name if self.latest else f"{self.name}@{self.version}"

    @property
    def path(self) -> str:
        return f"/studies/{self.ref}"

    @property
    def stamp(self) -> str:
        """It differs after any save that changed something."""
        return hashlib.sha256(f"{self.version} {self.definition.model_dump_json()}".encode()).hexdigest()[:16]

    @property
    def has_stimuli(self) -> bool:
        """A study without them holds imported trials, and cannot be taken by people or networks."""
        return self.definition.stimuli.set != NO_IMAGES

    @property
    def procedure(self) -> Procedure:
        return self.definition.procedure

    @property
    def categories(self) -> tuple[str, ...]:
        return self.definition.stimuli.categories

    @property
    def conditions(self) -> tuple[str, ...]:
        return self.definition.stimuli.conditions

    @property
    def is_battery(self) -> bool:
        """Whether its conditions are separate problems, so that a network is trained afresh on each."""
        return is_battery(self.definition.stimuli.set)


_later = studies.alias("later")
IS_LATEST = ~sa.exists().where(_later.c.name == studies.c.name, _later.c.version > studies.c.version)
_SELECT = sa.select(studies, IS_LATEST.label("latest"))
# Built once: nearly every request begins with one of these.
_BY_ID = _SELECT.where(studies.c.id == sa.bindparam("id"))
_BY_NAME = _SELECT.where(studies.c.name == sa.bindparam("name"), IS_LATEST)
_BY_VERSION = _SELECT.where(
    studies.c.name == sa.bindparam("name"), sa.cast(studies.c.version, sa.Text) == sa.bindparam("version")
)


@lru_cache(maxsize=256)
def _parse(definition: str) -> Definition:
    return Definition.model_validate_json(definition, context=STORED)


def _study(row: sa.Row[Any]) -> Study:
    return Study(row.id, row.version, row.latest, row.status, _parse(row.definition), row.variant)


def select_studies(connection: sa.Connection, *where: sa.ColumnElement[bool], limit: int | None = None) -> list[Study]:
    return [_study(row) for row in connection.execute(_SELECT.where(*where).order_by(studies.c.id).limit(limit))]


def latest_studies(connection: sa.Connection) -> list[Study]:
    return select_studies(connection, IS_LATEST)


def study_by_id(connection: sa.Connection, study_id: int) -> Study:
    return _study(connection.execute(_BY_ID, {"id": study_id}).one())


def find_study(connection: sa.Connection, ref: str) -> Study:
    name, _, version = ref.partition("@")
    query = _BY_VERSION if version else _BY_NAME
    # PostgreSQL refuses a NUL in text, even in a comparison.
    found = connection.execute(query, {"name": name, "version": version}).first() if ref.isprintable() else None
    if found is None:
        raise NotFoundError(f"There is no study called {ref!r}.")
    return _study(found)
