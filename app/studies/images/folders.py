"""What the folders around an image say of its split, its category and its condition."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from app.analysis.trials import in_order
from app.phrases import some
from app.studies.images.layouts import BASE, SPLITS, UNDISTORTED, Entry, undistorted
from ml.errors import RefusedError


class Folders(NamedTuple):
    """The folders above one image, without those that wrap every image."""

    split: str | None
    names: tuple[str, ...]
    """The others, outermost first."""


def folders_of(files: Iterable[str]) -> dict[str, Folders]:
    paths = _without_images_folders({file: tuple(part.strip() for part in file.split("/")[:-1]) for file in files})
    wrappers: list[str] = []
    while len(tops := {parts[0] for parts in paths.values() if parts}) == 1:
        wrappers += tops
        paths = {file: parts[1:] for file, parts in paths.items()}
    found = {}
    for file, parts in paths.items():
        splits = [SPLITS[part.casefold()] for part in parts if part.casefold() in SPLITS]
        names = tuple(part for part in parts if part.casefold() not in SPLITS)
        if len(set(splits)) > 1:
            raise RefusedError(f"{file} is in both a {splits[0]} and a {splits[-1]} folder. Rename one.")
        found[file] = Folders(splits[0] if splits else None, names)
    # A lone train or val folder can be split at random. What the user has kept for the test is never trained on.
    is_all_test = any(SPLITS.get(name.casefold()) == "test" for name in wrappers)
    if is_all_test and not any(each.split for each in found.values()):
        return {file: each._replace(split="test") for file, each in found.items()}
    return found


def _without_images_folders(paths: dict[str, tuple[str, ...]]) -> dict[str, tuple[str, ...]]:
    """Drop a last folder called images, as in Tiny ImageNet's train/CLASS/images, unless it stands beside others."""
    beside_others = {parts[:-1] for parts in paths.values() if parts and parts[-1].casefold() != "images"}
    return {
        file: parts[:-1] if parts and parts[-1].casefold() == "images" and parts[:-1] not in beside_others else parts
        for file, parts in paths.items()
    }


def entries_of(folders: Mapping[str, Folders]) -> list[Entry]:
    """Make entries for images that are all in a category's folder, and may be in a condition's."""
    for file, each in folders.items():
        if len(each.names) > 2:
            raise RefusedError(f"{file} is too many folders deep to tell its category. Add a manifest.csv.")
    unmarked = [file for file, each in folders.items() if not each.split]
    if 0 < len(unmarked) < len(folders):
        raise RefusedError(f"{unmarked[0]} is in neither a train nor a test folder, as other images are.")
    level = _category_level({each.names for each in folders.values()})
    entries = []
    for file, (split, names) in folders.items():
        category, condition = (names[level], names[1 - level]) if len(names) == 2 else (names[0], BASE)
        entries.append(Entry(file, category, condition, split))
    return entries


def _category_level(paths: set[tuple[str, ...]]) -> int:
    """Say whether two folders are category/condition (0) or condition/category (1)."""
    categories = {names[0] for names in paths if len(names) == 1}
    pairs = {names for names in paths if len(names) == 2}
    if not pairs:
        return 0
    for training_names in UNDISTORTED:
        levels = {
            level
            for pair in pairs
            for level in (0, 1)
            if pair[level] in categories or pair[1 - level].casefold() in training_names
        }
        if len(levels) == 1:
            return min(levels)
    raise RefusedError(
        f"In {'/'.join(min(pairs))} it is not clear which folder is the category and which the condition. "
        f"Call the training condition's folder {BASE}, or add a manifest.csv."
    )


def conditions_of(folders: Mapping[str, Folders], categories: Mapping[str, str], notes: list[str]) -> dict[str, str]:
    """Take conditions from the folders, for a manifest that gives only categories.

    Its images can also lie anywhere, in folders such as 2019 and 2020, which mean nothing to the study.
    """
    others = {file: _without_category(each.names, categories[file]) for file, each in folders.items()}
    has_category_folders = all(len(others[file]) < len(each.names) for file, each in folders.items())
    depth = max(map(len, others.values()))
    columns = [
        {file: names[level] if level < len(names) else BASE for file, names in others.items()} for level in range(depth)
    ]
    # A folder that holds one category alone is that category by another name, such as n02123045 for cat.
    crossed = [column for column in columns if _cuts_across(column, categories)]
    if not crossed:
        return dict.fromkeys(folders, BASE)
    conditions = {file: "/".join(column[file] for column in crossed) for file in folders}
    names = in_order(conditions.values())
    is_named = bool(undistorted(in_order(name for own in others.values() for name in own)))
    # Unless the manifest is all that tells the categories apart, the folders are laid out as without one.
    has_category_folders = has_category_folders or len(crossed) < len(columns)
    if is_named or has_category_folders or _repeats_file_names(conditions, categories):
        notes.append(f"The manifest gives no conditions, so they are taken from the folders: {some(names)}.")
        return conditions
    notes.append(f"The folders {some(names)} count as one condition. To keep them apart, add a condition column.")
    return dict.fromkeys(folders, BASE)


def _without_category(names: tuple[str, ...], category: str) -> tuple[str, ...]:
    at = next((at for at, name in enumerate(names) if name.casefold() == category.casefold()), len(names))
    return names[:at] + names[at + 1 :]


def _cuts_across(folder_names: Mapping[str, str], categories: Mapping[str, str]) -> bool:
    held = defaultdict(set)
    for file, name in folder_names.items():
        held[name].add(categories[file])
    return len(held) > 1 and any(len(own) > 1 for own in held.values())


def _repeats_file_names(conditions: Mapping[str, str], categories: Mapping[str, str]) -> bool:
    """Say whether most files have a namesake of their category in another folder, as versions of a picture do."""
    names = {(categories[file], file.rpartition("/")[2]) for file in conditions}
    return len(names) < 0.75 * len(conditions)
