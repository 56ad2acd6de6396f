"""Imported observers whose name the study has already: the same person in another sitting, or someone else."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

import polars as pl
import sqlalchemy as sa

from app.errors import ConflictError
from app.imports.import_records import select_imports
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.observers import is_recruiters_id
from app.imports.trial_files.tally import listed
from app.phrases import counted
from app.store.observers import IS_WHOLE, start_removing
from app.store.rows import read_rows, select_fields
from app.store.tables.trials import observers
from app.store.tables.uploads import imported_observers, imports
from app.studies.study import Study

# Any other name for a person may be a recruiter's id or a real name.
_ANONYMOUS = re.compile(r"(subject|subj|sub|participant|pp|p|s)?[-_ ]?\d{1,3}", re.IGNORECASE)


@dataclass(frozen=True)
class Namesake:
    id: int
    name: str
    group: str
    kind: str
    source: str
    name_in_file: str | None
    import_id: int | None


def is_anonymous(name: str) -> bool:
    return bool(_ANONYMOUS.fullmatch(name))


def namesakes_by_name(connection: sa.Connection, study: Study) -> dict[str, list[Namesake]]:
    """List each of the study's observers under its name here, and under the one that its file gave."""
    query = select_fields(Namesake, observers, imported_observers).outerjoin(imported_observers)
    query = query.where(observers.c.study_id == study.id, IS_WHOLE).order_by(observers.c.id)
    found = defaultdict(list)
    for each in read_rows(Namesake, connection.execute(query)):
        for name in {each.name, each.name_in_file or each.name}:
            found[name].append(each)
    return found


def returning_people(
    new: Sequence[pl.DataFrame], namesakes: dict[str, list[Namesake]], mapping: Mapping, notes: list[str]
) -> dict[str, Namesake]:
    """Find the people of an earlier import who have further trials in this one."""
    people = (
        own["observer"][0] for own in new if (own["kind"][0], own["source"][0] == "simulated") == ("human", False)
    )
    earlier = {
        name: each
        for name in people
        for each in namesakes.get(name, ())
        if (each.name_in_file, each.kind, each.source) == (name, "human", "imported")
    }
    if mapping.namesakes is None:
        if unclear := [name for name in earlier if not (is_anonymous(name) or is_recruiters_id(name))]:
            raise UndecidedError(
                f"An earlier import has other trials under the name {listed(unclear)}. Say whether a name that comes "
                "again is the same person.",
                "namesakes",
            )
        earlier = {name: each for name, each in earlier.items() if not is_anonymous(name)}
    if mapping.namesakes == "separate" or not earlier:
        return {}
    merged = listed(str(number) for number in sorted({each.import_id or 0 for each in earlier.values()}))
    notes.append(
        f"{counted(len(earlier), 'observer')} of import {merged} had further trials here, which were added to theirs: "
        f"{listed(each.name for each in earlier.values())}. That import is now a part of this one."
    )
    return earlier


def take_over(connection: sa.Connection, import_id: int, successors: dict[int, Namesake]) -> None:
    """Put each new observer, which has all of a person's trials, in the place of the one that had the earlier ones.

    The imports become one, so that removing it leaves no half of a person behind.
    """
    for observer_id, earlier in successors.items():
        is_earlier, is_new = observers.c.id == earlier.id, observers.c.id == observer_id
        exclusion = connection.scalar(sa.select(observers.c.exclusion).where(is_earlier))
        if not start_removing(connection, is_earlier, IS_WHOLE):
            raise ConflictError("The earlier import was removed meanwhile.")
        connection.execute(observers.update().where(is_earlier).values(name=f"{earlier.name} (replaced {earlier.id})"))
        kept_exclusion = sa.func.coalesce(exclusion, observers.c.exclusion)
        connection.execute(observers.update().where(is_new).values(name=earlier.name, exclusion=kept_exclusion))
    if not (earlier_ids := {earlier.import_id for earlier in successors.values()}):
        return
    merged = select_imports(connection, imports.c.id.in_([*earlier_ids, import_id]))
    files = {file_hash: name for each in merged for file_hash, name in each.files.items()}
    notes = [note for each in merged for note in each.notes]
    connection.execute(imports.update().where(imports.c.id == import_id).values(files=files, notes=notes))
    of_earlier = imported_observers.c.import_id.in_(earlier_ids)
    connection.execute(imported_observers.update().where(of_earlier).values(import_id=import_id))
    connection.execute(imports.delete().where(imports.c.id.in_(earlier_ids)))
