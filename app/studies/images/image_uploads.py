"""What the dashboard does with an uploaded zip of images. Each function runs in a helper process."""

from pathlib import Path
from typing import Any, NamedTuple

from app.design.definition import OWN_IMAGES, Definition, Stimuli, from_fields
from app.processes.helpers import isolated
from app.processes.progress import Report
from app.store.connection import Database
from app.studies.changes import ChangedElsewhereError, check_is_latest, save_study
from app.studies.images.image_sets import ImageSet
from app.studies.new_studies import read_from_disk, starting_fields, stored_with
from app.studies.stimuli import own_images, tested_conditions
from app.studies.study import Study, study_by_id
from ml.errors import RefusedError


class ZipOnDisk(NamedTuple):
    path: Path
    name: str
    """What the user's file was called."""


@isolated
def definition_for_images(
    database: Database, fields: dict[str, Any], upload: ZipOnDisk, *, report: Report
) -> Definition:
    """Store the images, and give a study with these fields and a protocol that suits them."""
    with read_from_disk(upload.path, from_fields(fields).stimuli, report, upload.name) as image_set:
        return stored_with(database, from_fields(fields | starting_fields(image_set)), image_set, report)


@isolated
def with_images(database: Database, definition: Definition, upload: ZipOnDisk, *, report: Report) -> Definition:
    """Store the images, and give the definition with them named in it."""
    if definition.stimuli.set != OWN_IMAGES:
        raise RefusedError(f'stimuli.set: For a study of your own images, this should be "{OWN_IMAGES}"')
    with read_from_disk(upload.path, definition.stimuli, report, upload.name) as image_set:
        return stored_with(database, definition, image_set, report)


@isolated
def replace_images(
    database: Database,
    study: Study,
    fitting: dict[str, Any],
    upload: ZipOnDisk,
    *,
    by: str,
    new_version: bool,
    report: Report,
) -> Study:
    """Change the study's images and nothing else, whatever else is saved while they are being read."""
    check_is_latest(study)
    if study.definition.stimuli.set != OWN_IMAGES:
        raise RefusedError("Only a study of your own images can have them replaced.")
    wanted = from_fields(study.definition.model_dump() | {"stimuli": {"set": OWN_IMAGES, **fitting}}).stimuli
    with read_from_disk(upload.path, wanted, report, upload.name) as image_set:
        while True:
            with database.read() as connection:
                study = study_by_id(connection, study.id)
            check_is_latest(study)
            section = _same_choices(database, study.definition.stimuli, image_set)
            definition = stored_with(
                database, study.definition.model_copy(update={"stimuli": section}), image_set, report
            )
            try:
                return save_study(database, definition, by=by, new_version=new_version, based_on=study.stamp)
            except ChangedElsewhereError:
                continue


def _same_choices(database: Database, old: Stimuli, new_set: ImageSet) -> Stimuli:
    """Keep the seed and the test share, and leave out what was left out. New categories and conditions are taken."""
    section = Stimuli(set=OWN_IMAGES, seed=old.seed, test_share=None if new_set.has_split else old.test_share)
    old_set = own_images(database, old)
    assert old_set
    before, after = old_set.open(old), new_set.open(section)
    categories = _still_chosen(old.categories, before.categories, after.categories)
    conditions = _still_chosen(
        old.conditions, tested_conditions(before, old.categories), tested_conditions(after, categories)
    )
    return section.model_copy(update={"categories": categories, "conditions": conditions})


def _still_chosen(chosen: tuple[str, ...], before: tuple[str, ...], after: tuple[str, ...]) -> tuple[str, ...]:
    return (*(name for name in chosen if name in after), *(name for name in after if name not in (*before, *chosen)))
