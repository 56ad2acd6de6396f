"""Adding and changing studies. What people saw never changes under their data: that makes a new version."""

from typing import Any

import sqlalchemy as sa

from app.design.definition import NO_IMAGES, Definition
from app.design.differences import differences
from app.design.items import Stimulus
from app.design.people import Payment
from app.design.secrets import secrets_of
from app.errors import ConflictError
from app.processes.helpers import isolated
from app.store.connection import Database
from app.store.observers import remove_observers, start_removing
from app.store.schema import now
from app.store.tables.runs import DONE_OR_UNDER_WAY, runs
from app.store.tables.studies import stimuli, studies, study_changes
from app.store.tables.trials import observers
from app.studies.exclusions import refresh_exclusions
from app.studies.pngs import store_pngs
from app.studies.stimuli import own_images, prepare, stored_stimuli
from app.studies.study import Status, Study, select_studies, study_by_id

REHEARSALS = ("preview", "simulated")


class NewVersionError(ConflictError):
    """The change can be saved, but only as a new version, which was not asked for."""


class ChangedElsewhereError(ConflictError):
    """Somebody else has saved the study since the copy that was being edited."""


def save_study(
    database: Database,
    definition: Definition,
    *,
    by: str,
    replace: bool = True,
    new_version: bool = True,
    based_on: str | None = None,
) -> Study:
    """Add a study, or update the one of that name. `based_on` is the `stamp` of the study that was edited."""
    definition, variant, shown = _prepare_and_store_images(database, definition)
    outdated: list[int] = []
    with database.write() as connection:
        lock_study(connection, definition.name)
        versions = select_studies(connection, studies.c.name == definition.name)
        if not versions:
            return _add_version(connection, definition, 1, variant, shown, by)
        old = versions[-1]
        if not replace:
            raise ConflictError(f"name: There is already a study called {old.name!r}")
        if based_on not in (None, old.stamp):
            raise ChangedElsewhereError("The study was changed elsewhere in the meantime.")
        changes = list(differences(old.definition.model_dump(mode="json"), definition.model_dump(mode="json")))
        if reason := _needs_new_version(connection, old, definition, shown):
            if not new_version:
                raise NewVersionError(
                    f"{reason} Saving it closes version {old.version}, which keeps its data, and makes version "
                    f"{old.version + 1}, an empty draft."
                )
            set_status(connection, old, "closed", by=by)
            study = _add_version(connection, definition, old.version + 1, variant, shown, by)
            return _log_all(connection, study, by, changes)
        if _shown(old.definition) != _shown(definition):
            # Rehearsals of the old protocol cannot be resumed or analysed under the new one.
            outdated = start_removing(connection, observers.c.study_id == old.id, observers.c.source.in_(REHEARSALS))
            connection.execute(stimuli.delete().where(stimuli.c.study_id == old.id))
            _list_stimuli(connection, old.id, shown)
        replaced = former_secrets(connection, old) | (secrets_of(old.definition) - secrets_of(definition))
        values = {"definition": definition.model_dump_json(), "variant": variant, "former_secrets": sorted(replaced)}
        connection.execute(studies.update().where(studies.c.id == old.id).values(values))
        study = _log_all(connection, study_by_id(connection, old.id), by, changes)
    remove_observers(database, outdated)
    refresh_exclusions(database, study.id)
    return study


@isolated
def _prepare_and_store_images(database: Database, definition: Definition) -> tuple[Definition, str, list[Stimulus]]:
    """Draw and store the images. They go under their hash, so this can come before the save, and be repeated."""
    definition, variant, drawn = prepare(definition, own_images(database, definition.stimuli))
    store_pngs(database, ((stimulus.hash, png) for stimulus, png in drawn))
    return definition, variant, [stimulus for stimulus, _ in drawn]


def check_is_latest(study: Study) -> None:
    if not study.latest:
        raise ConflictError(f"Version {study.version} has been replaced by a later one, and cannot be changed.")


def set_status(connection: sa.Connection, study: Study, status: Status, *, by: str) -> None:
    # It may have been closed or replaced since the caller read it.
    lock_study(connection, study.name)
    study = study_by_id(connection, study.id)
    if status == study.status:
        return
    if not study.latest:
        raise ConflictError(f"Version {study.version} has been replaced by a later one, and stays closed.")
    if not study.has_stimuli and status in ("preview", "open"):
        raise ConflictError("This study holds imported trials, and has no images to show to participants.")
    own = studies.update().where(studies.c.id == study.id)
    connection.execute(own.values(status=status))
    if status == "open":
        connection.execute(own.where(studies.c.opened_at.is_(None)).values(opened_at=now()))
    log_change(connection, study.id, by, f"Status: {study.status} → {status}")


def lock_study(connection: sa.Connection, name: str) -> None:
    """Take turns with everyone else who enrols in or changes this study. On SQLite, writers already do."""
    first_version = sa.select(studies.c.id).where(studies.c.name == name, studies.c.version == 1)
    connection.execute(first_version.with_for_update(key_share=True))


def is_frozen(connection: sa.Connection, study: Study) -> bool:
    """Whether anyone real has enrolled or been imported. From enrolment on, a browser may hold the first block."""
    real = sa.exists().where(observers.c.study_id == study.id, observers.c.source.in_(("collected", "imported")))
    return bool(connection.scalar(sa.select(real)))


def former_secrets(connection: sa.Connection, study: Study) -> set[str]:
    return set(connection.execute(sa.select(studies.c.former_secrets).where(studies.c.id == study.id)).scalar_one())


def log_change(connection: sa.Connection, study_id: int, by: str, change: str) -> None:
    connection.execute(study_changes.insert().values(study_id=study_id, by=by, change=change))


def _needs_new_version(connection: sa.Connection, old: Study, new: Definition, shown: list[Stimulus]) -> str | None:
    """Give the reason, if the change cannot be made under the data that this version has."""
    if _shown(old.definition) != _shown(new) and (
        is_frozen(connection, old) or _outdates_runs(connection, old, new, shown)
    ):
        return (
            f"This changes the stimuli or the protocol, which version {old.version}'s participants or networks have "
            "already met."
        )
    enrolled = sa.exists().where(observers.c.study_id == old.id, observers.c.source == "collected")
    if _lowers_bonus(old.definition.payment, new.payment) and connection.scalar(sa.select(enrolled)):
        return f"This lowers the bonus that version {old.version}'s participants were promised."
    # The Methods, bonus lists and credit all take a person's recruiter from their version.
    if old.definition.recruitment.platform != new.recruitment.platform and connection.scalar(sa.select(enrolled)):
        return f"This changes the platform through which version {old.version}'s participants were recruited."
    return None


def _lowers_bonus(old: Payment, new: Payment) -> bool:
    is_harder = new.bonus_starts_at > old.bonus_starts_at or new.bonus_full_at > old.bonus_full_at
    return old.max_bonus_pence > 0 and (new.max_bonus_pence < old.max_bonus_pence or is_harder)


def _shown(definition: Definition) -> dict[str, Any]:
    if definition.stimuli.set == NO_IMAGES:
        return {}
    return definition.model_dump(include={"stimuli", "protocol"})


def _outdates_runs(connection: sa.Connection, old: Study, new: Definition, shown: list[Stimulus]) -> bool:
    """Whether the study has runs, and their images or blocks would change. Timings and labels do not affect them."""
    unchanged = (
        old.definition.stimuli == new.stimuli
        and old.definition.protocol.training == new.protocol.training
        and stored_stimuli(connection, old.id) == shown
    )
    useful = sa.exists().where(runs.c.study_id == old.id, runs.c.status.in_(DONE_OR_UNDER_WAY))
    return not unchanged and bool(connection.scalar(sa.select(useful)))


def _add_version(
    connection: sa.Connection,
    definition: Definition,
    version: int,
    variant: str,
    shown: list[Stimulus],
    by: str,
) -> Study:
    row = studies.insert().values(
        name=definition.name, version=version, status="draft", definition=definition.model_dump_json(), variant=variant
    )
    study_id = connection.execute(row.returning(studies.c.id)).scalar_one()
    _list_stimuli(connection, study_id, shown)
    log_change(connection, study_id, by, f"Created version {version}")
    return study_by_id(connection, study_id)


def _list_stimuli(connection: sa.Connection, study_id: int, shown: list[Stimulus]) -> None:
    if shown:
        connection.execute(stimuli.insert(), [{"study_id": study_id, **each._asdict()} for each in shown])


def _log_all(connection: sa.Connection, study: Study, by: str, changes: list[str]) -> Study:
    for change in changes:
        log_change(connection, study.id, by, change)
    return study
