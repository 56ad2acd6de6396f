"""Converting all of a set's files to the squares that observers get, without holding them in memory."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import IO, NamedTuple

import numpy as np

from app.files.bundles import Bundle, read_member
from app.processes.progress import Report
from app.studies.images.bit_depth import FULL_BITS, bits_in_use, sixteen_bit_levels
from app.studies.images.decoding import Fitting, fitted_pixels, original_size_px
from app.studies.images.layouts import Entry
from app.studies.images.versions.likeness import Look, look_of
from ml.errors import RefusedError
from ml.stimuli.pictures import Picture
from ml.stimuli.pixels import pixel_hash, to_png

MAX_LISTED_PROBLEMS = 50
# Each may hold a few copies of a 50-megapixel image.
DECODING_THREADS = 2
BATCH_IMAGES = 50


class Spool:
    """PNGs by the hash of their pixels, in a temporary file."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._places: dict[str, tuple[int, int]] = {}

    def add(self, image_hash: str, png: bytes) -> None:
        self._places[image_hash] = self._file.tell(), self._file.write(png)

    def read_png(self, image_hash: str) -> bytes:
        offset, size = self._places[image_hash]
        self._file.seek(offset)
        return self._file.read(size)


class Converted(NamedTuple):
    hash: str
    size_px: tuple[int, int]
    look: Look
    peak: int | None
    """The highest value in a 16-bit file."""


def convert_all(
    bundle: Bundle, entries: list[Entry], fitting: Fitting, spool: Spool, notes: list[str], report: Report
) -> tuple[list[Picture], Look]:
    """Give each entry's image, and a row with its look."""
    files = list(dict.fromkeys(entry.file for entry in entries))
    converted = dict(_convert(bundle, files, fitting, FULL_BITS, spool, report))
    # How many bits a camera used is known only when every file has been seen.
    peaks = {file: each.peak for file, each in converted.items() if each.peak is not None}
    if (bits := bits_in_use(peaks, notes)) < FULL_BITS:
        converted.update(_convert(bundle, list(peaks), fitting, bits, spool, report))
    images = [
        Picture(file, category, condition, split, converted[file].hash, *converted[file].size_px, version_of)
        for file, category, condition, split, version_of in entries
    ]
    return images, np.stack([converted[entry.file].look for entry in entries])


def refuse_if_any(problems: list[str]) -> None:
    if len(problems) > MAX_LISTED_PROBLEMS:
        problems = [*problems[:MAX_LISTED_PROBLEMS], f"And {len(problems) - MAX_LISTED_PROBLEMS:,} more."]
    if problems:
        raise RefusedError("\n".join(problems))


def _convert(
    bundle: Bundle, files: list[str], fitting: Fitting, bits: int, spool: Spool, report: Report
) -> Iterator[tuple[str, Converted]]:
    def convert(file: str) -> tuple[Converted, bytes] | str:
        try:
            return _convert_one(read_member(bundle, file), file, fitting, bits)
        except RefusedError as error:
            # Without its traceback, which would keep the image in memory.
            return str(error)

    problems: list[str] = []
    with ThreadPoolExecutor(DECODING_THREADS) as pool:
        for start in range(0, len(files), BATCH_IMAGES):
            report("Reading images", start, len(files))
            batch = files[start : start + BATCH_IMAGES]
            for file, result in zip(batch, pool.map(convert, batch), strict=True):
                if isinstance(result, str):
                    problems.append(result)
                else:
                    converted, png = result
                    spool.add(converted.hash, png)
                    yield file, converted
            if len(problems) >= MAX_LISTED_PROBLEMS:
                break
    refuse_if_any(problems)


def _convert_one(data: bytes, file: str, fitting: Fitting, bits: int) -> tuple[Converted, bytes]:
    pixels, size_px = fitted_pixels(data, file, fitting, bits), original_size_px(data)
    unpadded_px = fitting.size_px if fitting.fit == "crop" else max(1, fitting.size_px * min(size_px) // max(size_px))
    levels = sixteen_bit_levels(data)
    peak = None if levels is None else int(levels.max())
    return Converted(pixel_hash(pixels), size_px, look_of(pixels, unpadded_px), peak), to_png(pixels)
