"""How often versions of a picture are missed, and how often different pictures are taken for versions.

python benchmarks/versions.py FOLDER [IMAGES_PER_CATEGORY]

FOLDER holds different photographs. They are dealt into two categories, distorted, and read as a set. In a
mixed set, half of the distorted images are versions, and half are other photographs with the same numbers.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps

from app.studies.images.formats import is_readable
from app.studies.images.versions.grouping import group_versions
from app.studies.images.versions.likeness import Look, look_of
from ml.stimuli.pictures import Picture

SIDE_PX = 224
CATEGORIES = ("a", "b")
REPEATS = 100
NO_PARTNER = -1
COLUMNS = (
    "Versions found, same numbers",
    "Versions found, renamed",
    "Others taken for versions",
    "Mixed: versions found",
    "Mixed: others taken",
)
chance = np.random.default_rng(0)


def from_levels(levels: np.ndarray) -> Image.Image:
    return Image.fromarray(levels.clip(0, 255).astype(np.uint8))


def noisy(image: Image.Image, sd: float) -> Image.Image:
    return from_levels(np.asarray(image) + chance.normal(0, sd * 255, (SIDE_PX, SIDE_PX, 1)))


def faint(image: Image.Image, contrast: float) -> Image.Image:
    return ImageEnhance.Contrast(image).enhance(contrast)


def tiles_scrambled(image: Image.Image, across: int) -> Image.Image:
    side = SIDE_PX // across
    tiles = np.asarray(image).reshape(across, side, across, side, 3).swapaxes(1, 2).reshape(-1, side, side, 3)
    mixed = chance.permutation(tiles).reshape(across, across, side, side, 3)
    return from_levels(mixed.swapaxes(1, 2).reshape(SIDE_PX, SIDE_PX, 3))


def phase_scrambled(image: Image.Image) -> Image.Image:
    phases = np.angle(np.fft.fft2(chance.random((SIDE_PX, SIDE_PX))))
    return from_levels(np.fft.ifft2(np.fft.fft2(np.asarray(image.convert("L"))) * np.exp(1j * phases)).real)


DISTORTIONS: dict[str, Callable[[Image.Image], Image.Image]] = {
    "blur, 3 px": lambda image: image.filter(ImageFilter.GaussianBlur(3)),
    "blur, 15 px": lambda image: image.filter(ImageFilter.GaussianBlur(15)),
    "noise, SD 0.35": lambda image: noisy(image, 0.35),
    "contrast 30%, noise SD 0.6": lambda image: noisy(faint(image, 0.3), 0.6),
    "contrast 3%": lambda image: faint(image, 0.03),
    "greyscale": lambda image: image.convert("L"),
    "negative": ImageOps.invert,
    "edges": lambda image: ImageOps.invert(image.convert("L").filter(ImageFilter.FIND_EDGES)),
    "rotated 90 degrees": lambda image: image.rotate(90),
    "rotated at random": lambda image: image.rotate(chance.uniform(20, 340), fillcolor="grey"),
    "central 70%": lambda image: ImageOps.crop(image, 34).resize(image.size),
    "8 x 8 tiles scrambled": lambda image: tiles_scrambled(image, 8),
    "phase scrambled, grey": phase_scrambled,
}


def look(image: Image.Image) -> Look:
    return look_of(np.asarray(image), SIDE_PX)


def partners(originals: list[Look], distorted: list[Look], names: np.ndarray) -> list[int]:
    """For each distorted image, the number of the original whose picture it is given."""
    images = [
        Picture(f"{condition}/{category}/{name}.png", category, condition, None, f"{chance.random()}")
        for condition, own_names in (("base", np.arange(len(originals))), ("distorted", names))
        for at, name in enumerate(own_names)
        for category in [CATEGORIES[at % len(CATEGORIES)]]
    ]
    grouped = group_versions(images, np.stack(originals + distorted), "base", {}).pictures
    numbers = {each.version_of: at for at, each in enumerate(grouped[: len(originals)])}
    return [numbers.get(each.version_of, NO_PARTNER) for each in grouped[len(originals) :]]


def one_set(plain: list[Look], changed: list[Look], count: int) -> list[float]:
    """A value for each of `COLUMNS`, from `count` originals drawn at random."""
    chosen, others = chance.permutation(len(plain))[: 2 * count].reshape(2, count)
    numbers = np.arange(count)

    def given(sources: np.ndarray, names: np.ndarray) -> np.ndarray:
        return np.array(partners([plain[at] for at in chosen], [changed[at] for at in sources], names))

    is_version = numbers < count // 2
    mixed = given(np.where(is_version, chosen, others), numbers)
    return [
        np.mean(given(chosen, numbers) == numbers),
        np.mean(given(chosen, count + chance.permutation(count)) == numbers),
        np.mean(given(others, numbers) != NO_PARTNER),
        np.mean((mixed == numbers)[is_version]),
        np.mean((mixed != NO_PARTNER)[~is_version]),
    ]


def main(folder: Path, per_category: int) -> None:
    files = [path for path in sorted(folder.rglob("*")) if is_readable(path.name)]
    photos = [ImageOps.fit(Image.open(file).convert("RGB"), (SIDE_PX, SIDE_PX)) for file in files]
    plain, count = [look(photo) for photo in photos], per_category * len(CATEGORIES)
    print(f"{len(photos):,} photographs; {REPEATS} sets of {count} originals and {count} distorted images\n")
    print(f"| Distortion | {' | '.join(COLUMNS)} |")
    print("|---" * (1 + len(COLUMNS)) + "|")
    for name, distort in DISTORTIONS.items():
        changed = [look(distort(photo)) for photo in photos]
        means = np.mean([one_set(plain, changed, count) for _ in range(REPEATS)], axis=0)
        print(f"| {name} | {' | '.join(f'{mean:.1%}' for mean in means)} |", flush=True)


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 20)
