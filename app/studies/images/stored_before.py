"""Adding a study file again whose images version 0.1.0 stored, when sets did not know their pictures."""

from app.design.definition import Definition
from app.store.connection import Database
from app.store.tables.studies import studies
from app.studies.images.image_sets import ImageSet
from app.studies.stimuli import own_images
from app.studies.study import select_studies


def keep_if_unchanged(database: Database, definition: Definition, read: ImageSet) -> tuple[ImageSet, str | None]:
    """Give the set to use and, if it takes the place of such a set, what the user should know.

    The same folder now gets another id. That alone must not make a new version of a study that is under way.
    """
    with database.read() as connection:
        versions = select_studies(connection, studies.c.name == definition.name)
    stored = own_images(database, versions[-1].definition.stimuli) if versions else None
    if not stored or stored.knows_versions or stored.id == read.id:
        return read, None
    section = definition.stimuli
    is_comparable = (stored.fitting, stored.has_split) == (read.fitting, read.has_split)
    if is_comparable and _files(stored) == _files(read) and stored.open(section).has_same_lists(read.open(section)):
        return stored, None
    return read, (
        "The folder no longer gives the images and the split that were stored: its files have changed, or they are "
        "read differently since the upgrade, which keeps versions of one picture together. To keep the stored ones, "
        f'set images = "{stored.id}" in the study file.'
    )


def _files(image_set: ImageSet) -> set[tuple[str, str]]:
    return {(each.file, each.hash) for each in image_set.pictures}
