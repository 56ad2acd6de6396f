"""A set of the user's images: read, checked for leaks, stored, and opened as a stimulus set."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

import sqlalchemy as sa

from app.analysis.trials import in_order
from app.design.definition import Stimuli
from app.files.bundles import Bundle
from app.processes.progress import Report
from app.store.bulk import write_in_slices
from app.store.connection import Database, insert_new
from app.store.tables import uploads as tables
from app.store.tables.studies import images
from app.studies.images.decoding import Fitting
from app.studies.images.listing import read_layout
from app.studies.pngs import store_pngs
from ml.errors import RefusedError
from ml.stimuli.pictures import Picture, Pictures, split_pictures, without_leaks
lazy from app.studies.images.conversion import Spool, convert_all, refuse_if_any
lazy from app.studies.images.versions.grouping import group_versions

MAX_IMAGES = 50_000
# Larger squares allow fewer images, so that a set takes no more room than this.
MAX_STORED_PIXELS = MAX_IMAGES * 224**2
DEFAULT_TEST_SHARE = 0.25


@dataclass(frozen=True)
class ImageSet:
    id: str
    """A hash of its images and of all that decides their split, so a set never changes."""
    fitting: Fitting
    training_condition: str
    pictures: list[Picture]
    notes: list[str]
    left_out: dict[str, str]
    """The files that are not in the set, with the reasons. Any detail of one file follows a colon."""
    matches: dict[str, str]
    """For each file that was matched with another version of its picture, by what evidence."""
    read_png: Callable[[str], bytes]

    @property
    def knows_versions(self) -> bool:
        """Say whether each image knows its picture. In a set that version 0.1.0 stored, none does."""
        return self.pictures[0].version_of is not None

    @property
    def has_split(self) -> bool:
        return self.pictures[0].split is not None

    def describe(self, section: Stimuli) -> Stimuli:
        """Give the study's section with this set named in it, and all that it left to defaults spelled out."""
        for field, stored in self.fitting._asdict().items():
            if getattr(section, field) not in (None, stored):
                raise RefusedError(
                    f"stimuli.{field}: These images were stored with {stored!r}. To change that, upload them again."
                )
        if self.has_split and section.test_share:
            raise RefusedError("stimuli.test_share: These images are already marked as training or test")
        test_share = None if self.has_split else section.test_share or DEFAULT_TEST_SHARE
        return section.model_copy(update={"images": self.id, "test_share": test_share, **self.fitting._asdict()})

    def open(self, section: Stimuli, shared_per_cell: int | None = None) -> Pictures:
        pictures, test_share = self.pictures, self.describe(section).test_share
        if test_share:
            pictures = split_pictures(pictures, self.training_condition, test_share, section.seed)
        else:
            pictures = without_leaks(pictures)
        others = in_order({picture.condition for picture in pictures} - {self.training_condition})
        return Pictures(
            pictures,
            self.read_png,
            variant=self.id,
            size_px=self.fitting.size_px,
            categories=tuple(in_order(picture.category for picture in pictures)),
            conditions=(self.training_condition, *others),
            seed=section.seed,
            shared_per_cell=shared_per_cell,
        )


@contextmanager
def read_image_set(bundle: Bundle, fitting: Fitting, report: Report) -> Iterator[ImageSet]:
    """Read and check a set. Its images wait in a temporary file, so a refusal leaves nothing in the database."""
    entries, training_condition, notes, left_out, made_from_one = read_layout(bundle)
    if len(entries) > (most := min(MAX_IMAGES, MAX_STORED_PIXELS // fitting.size_px**2)):
        raise RefusedError(f"There are {len(entries):,} images. At {fitting.size_px} px, the limit is {most:,}.")
    with tempfile.TemporaryFile() as file:
        spool = Spool(file)
        pictures, looks = convert_all(bundle, entries, fitting, spool, notes, report)
        refuse_if_any(list(_leaks(pictures)))
        report("Looking for versions of one picture", 0, 0)
        # Before copies are dropped, since a version may be named after the copy.
        pictures, matches, version_notes = group_versions(pictures, looks, training_condition, made_from_one)
        pictures = _distinct(pictures, left_out)
        refuse_if_any(list(_conditions_with_no_fair_test(pictures)))
        content = json.dumps([fitting, training_condition, sorted(pictures, key=str)])
        set_id = hashlib.sha256(content.encode()).hexdigest()[:16]
        yield ImageSet(
            set_id, fitting, training_condition, pictures, notes + version_notes, left_out, matches, spool.read_png
        )


def _leaks(pictures: list[Picture]) -> Iterator[str]:
    """Name the images that are in two categories or in both splits. Pixels are compared, so a renamed copy counts."""
    copies = defaultdict(list)
    for picture in pictures:
        copies[picture.hash].append(picture)
    for first, *others in copies.values():
        if other := next((each for each in others if each.category != first.category), None):
            yield (
                f"The same image is in two categories: {first.file} in {first.category}, "
                f"and {other.file} in {other.category}."
            )
        elif other := next((each for each in others if each.split != first.split), None):
            yield f"The same image is in both training and test: {first.file} and {other.file}."


def _conditions_with_no_fair_test(pictures: list[Picture]) -> Iterator[str]:
    """Name the conditions in which the user's own split tests only versions of training images."""
    learned = {each.version_of: each.file for each in pictures if each.split == "training"}
    tested = [each for each in pictures if each.split == "test"]
    fair = {each.condition for each in tested if each.version_of not in learned}
    examples = {each.condition: each for each in reversed(tested) if each.condition not in fair}
    for condition, example in sorted(examples.items()):
        yield (
            f"Every test image in {condition} is a version of a training image, as {example.file} is of "
            f"{learned[example.version_of]}. Test on other pictures. If these are other pictures, or are meant to be "
            "tested after being learned, give each file a name of its own in a manifest's picture column."
        )


def _distinct(pictures: list[Picture], left_out: dict[str, str]) -> list[Picture]:
    """Drop copies within a condition, which would be shown twice as often as other images."""
    kept: dict[tuple[str, str], Picture] = {}
    for picture in pictures:
        if (first := kept.setdefault((picture.hash, picture.condition), picture)).file != picture.file:
            left_out[picture.file] = f"a copy of another image: {first.file}"
    return list(kept.values())


def store_image_set(database: Database, image_set: ImageSet, report: Report) -> None:
    hashes = sorted({picture.hash for picture in image_set.pictures})
    pngs = ((each, image_set.read_png(each)) for each in hashes)
    store_pngs(database, pngs, lambda done: report("Storing images", done, len(hashes)))
    # Rows that are there already are skipped, so storing a set again completes one that was cut short.
    # The same images can come again with other files beside them, so what is said of the files is replaced.
    said = {"notes": image_set.notes, "left_out": image_set.left_out, "matches": image_set.matches}
    row = {"id": image_set.id, "training_condition": image_set.training_condition, **said}
    with database.write() as connection:
        connection.execute(insert_new(connection, tables.image_sets).values(row | image_set.fitting._asdict()))
    write_in_slices(
        database,
        ({"set_id": image_set.id, **picture._asdict()} for picture in image_set.pictures),
        lambda connection, piece: connection.execute(insert_new(connection, tables.pictures), piece),
    )
    with database.write() as connection:
        connection.execute(
            tables.image_sets.update().where(tables.image_sets.c.id == image_set.id).values(is_whole=True, **said)
        )


def load_image_set(database: Database, set_id: str) -> ImageSet:
    def read_png(image_hash: str) -> bytes:
        with database.read() as connection:
            png: bytes = connection.execute(sa.select(images.c.png).where(images.c.hash == image_hash)).scalar_one()
        return png

    with database.read() as connection:
        row = connection.execute(tables.image_sets.select().where(tables.image_sets.c.id == set_id)).first()
        if row is None or not row.is_whole:
            raise RefusedError(
                f"stimuli.images: {set_id!r} is not an uploaded set of images. Upload them as a zip with the study "
                "file, or use `eyetoeye study add`."
            )
        query = sa.select(*(tables.pictures.c[field] for field in Picture._fields))
        listed = connection.execute(query.where(tables.pictures.c.set_id == set_id).order_by(tables.pictures.c.id))
        pictures = [Picture(*each) for each in listed]
    fitting = Fitting(row.size_px, row.fit, row.background)
    return ImageSet(set_id, fitting, row.training_condition, pictures, row.notes, row.left_out, row.matches, read_png)
