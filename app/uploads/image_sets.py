"""A set of the user's images: read, checked for leaks, stored, and opened as a stimulus set."""

import hashlib
import json
import tempfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

import sqlalchemy as sa

from app.analysis.trials import in_order
from app.database.bulk import write_in_slices
from app.database.connection import Database, insert_new
from app.processes.progress import Report
from app.studies.definition import Stimuli
from app.studies.pngs import store_pngs
from app.studies.tables import images
from app.uploads import tables
from app.uploads.bundles import Bundle, read_member
from app.uploads.decoding import Fitting, fitted_pixels, original_size_px
from app.uploads.layouts import read_layout, some
from ml.errors import RefusedError
from ml.stimuli.pictures import Picture, Pictures, split_pictures
from ml.stimuli.pixels import pixel_hash, to_png

MAX_IMAGES = 50_000
# Larger squares allow fewer images, so that a set takes no more room than this.
MAX_STORED_PIXELS = MAX_IMAGES * 224**2
DEFAULT_TEST_SHARE = 0.25
MAX_LISTED_PROBLEMS = 50
# Each may hold a few copies of a 50-megapixel image.
DECODING_THREADS = 2
BATCH_IMAGES = 50


@dataclass(frozen=True)
class ImageSet:
    fitting: Fitting
    training_condition: str
    pictures: list[Picture]
    notes: list[str]
    read_png: Callable[[str], bytes]

    @cached_property
    def id(self) -> str:
        content = json.dumps([self.fitting, self.training_condition, sorted(self.pictures, key=str)])
        return hashlib.sha256(content.encode()).hexdigest()[:16]

    @property
    def has_split(self) -> bool:
        return self.pictures[0].split is not None

    def describe(self, section: Stimuli) -> Stimuli:
        """The study's section with this set named in it, and all that it left to defaults spelled out."""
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
    """The images wait in a temporary file, so a set that is refused leaves nothing in the database."""
    entries, training_condition, notes = read_layout(bundle)
    if len(entries) > (most := min(MAX_IMAGES, MAX_STORED_PIXELS // fitting.size_px**2)):
        raise RefusedError(f"There are {len(entries):,} images. At {fitting.size_px} px, the limit is {most:,}.")

    def convert(path: str) -> tuple[str, bytes, tuple[int, int]] | RefusedError:
        try:
            pixels = fitted_pixels(data := read_member(bundle, path), path, fitting)
        except RefusedError as error:
            # Without its traceback, which would keep the image in memory.
            return RefusedError(str(error))
        return pixel_hash(pixels), to_png(pixels), original_size_px(data)

    pictures: list[Picture] = []
    problems: list[str] = []
    places: dict[str, tuple[int, int]] = {}
    with tempfile.TemporaryFile() as spool, ThreadPoolExecutor(DECODING_THREADS) as pool:
        for start in range(0, len(entries), BATCH_IMAGES):
            report("Reading images", start, len(entries))
            batch = entries[start : start + BATCH_IMAGES]
            for entry, result in zip(batch, pool.map(convert, [entry.file for entry in batch]), strict=True):
                if isinstance(result, RefusedError):
                    problems.append(str(result))
                else:
                    pictures.append(Picture(*entry, result[0], *result[2]))
                    places[result[0]] = spool.tell(), spool.write(result[1])
            if len(problems) >= MAX_LISTED_PROBLEMS:
                break
        if problems := problems + list(_leaks(pictures)):
            more = [f"And {len(problems) - MAX_LISTED_PROBLEMS:,} more."] * (len(problems) > MAX_LISTED_PROBLEMS)
            raise RefusedError("\n".join(problems[:MAX_LISTED_PROBLEMS] + more))

        def read_png(image_hash: str) -> bytes:
            offset, size = places[image_hash]
            spool.seek(offset)
            return spool.read(size)

        yield ImageSet(fitting, training_condition, _distinct(pictures, notes), notes, read_png)


def _leaks(pictures: list[Picture]) -> Iterator[str]:
    """Images are compared as observers get them, so a copy under another name or in another lossless format counts."""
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


def _distinct(pictures: list[Picture], notes: list[str]) -> list[Picture]:
    """Two copies in one condition could fall on either side of a split."""
    kept: dict[tuple[str, str], Picture] = {}
    copies = [each.file for each in pictures if kept.setdefault((each.hash, each.condition), each) is not each]
    if copies:
        notes.append(f"Left out, as copies of other images: {some(copies)}.")
    return list(kept.values())


def store_image_set(database: Database, image_set: ImageSet, report: Report) -> None:
    hashes = sorted({picture.hash for picture in image_set.pictures})
    pngs = ((each, image_set.read_png(each)) for each in hashes)
    store_pngs(database, pngs, lambda done: report("Storing images", done, len(hashes)))
    # Rows that are there already are skipped, so storing a set again completes one that was cut short.
    row = {"id": image_set.id, "training_condition": image_set.training_condition, "notes": image_set.notes}
    with database.write() as connection:
        connection.execute(insert_new(connection, tables.image_sets).values(row | image_set.fitting._asdict()))
    write_in_slices(
        database,
        ({"set_id": image_set.id, **picture._asdict()} for picture in image_set.pictures),
        lambda connection, piece: connection.execute(insert_new(connection, tables.pictures), piece),
    )
    with database.write() as connection:
        connection.execute(
            tables.image_sets.update().where(tables.image_sets.c.id == image_set.id).values(is_whole=True)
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
    return ImageSet(
        Fitting(row.size_px, row.fit, row.background), row.training_condition, pictures, row.notes, read_png
    )
