"""From the files of a folder or zip to a layout, in which each is an image of the set or is left out for a reason."""

import posixpath

from app.files.bundles import Bundle, read_member
from app.files.text import as_text
from app.phrases import some
from app.studies.images.folders import Folders, entries_of, folders_of
from app.studies.images.formats import READABLE, is_readable, unreadable_format, unreadable_reason
from app.studies.images.layouts import Layout, checked_layout
from app.studies.images.manifests import find_manifest, layout_from_manifest
from ml.errors import RefusedError

# Tiny ImageNet's val/images has no folder for each category. This file beside it has lines of a name and a category.
VAL_ANNOTATIONS = "val_annotations.txt"


def read_layout(bundle: Bundle) -> Layout:
    left_out: dict[str, str] = {}
    if manifest := find_manifest(bundle, left_out):
        return layout_from_manifest(bundle, manifest, left_out)
    return _layout_from_folders(bundle, left_out)


def _layout_from_folders(bundle: Bundle, left_out: dict[str, str]) -> Layout:
    unreadable = {path: kind for path in bundle if (kind := unreadable_format(path))}
    if not (images := list(filter(is_readable, bundle))):
        if unreadable:
            kinds = " or ".join(sorted(set(unreadable.values())))
            raise RefusedError(f"The images ({some(list(unreadable), 2)}) are {unreadable_reason(kinds)}.")
        raise RefusedError(f"There are no {READABLE} images.")
    left_out |= {path: unreadable_reason(kind) for path, kind in unreadable.items()}

    folders = folders_of(images)
    annotations = [path for path in bundle if posixpath.basename(path).casefold() == VAL_ANNOTATIONS]
    for path in annotations:
        _add_annotated_categories(bundle, path, folders, left_out)
    placed = {file: each for file, each in folders.items() if each.names}
    loose = {file: each for file, each in folders.items() if not each.names}
    if not placed:
        raise RefusedError(
            "The images need categories. Put each category's images in a folder of its name, or add a manifest.csv "
            "with the columns file and category."
        )
    if {each.split for each in placed.values()} == {"training"} and (
        unlabelled := [file for file, each in loose.items() if each.split in ("test", "validation")]
    ):
        raise RefusedError(
            f"The test images have no categories: {some(unlabelled, 2)}. Put each in its category's folder, or "
            "remove them to have the training images split at random."
        )
    for path in bundle:
        if path not in placed and path not in annotations:
            left_out.setdefault(path, "not in a category's folder" if path in loose else "not an image")
    return checked_layout(entries_of(placed), [], dict(sorted(left_out.items())))


def _add_annotated_categories(bundle: Bundle, path: str, folders: dict[str, Folders], left_out: dict[str, str]) -> None:
    learned = {name for each in folders.values() if each.split == "training" for name in each.names}
    for number, line in enumerate(as_text(read_member(bundle, path), path).splitlines(), start=1):
        if not (cells := line.split()):
            continue
        if len(cells) < 2:
            raise RefusedError(f"{path}, line {number}: there should be a file's name and then its category.")
        name, category = cells[:2]
        file = posixpath.join(posixpath.dirname(path), "images", name)
        if file not in folders or folders[file].names:
            continue
        # People keep a few of the 200 training folders, and the validation images of all.
        if learned and category not in learned:
            left_out[file] = "of a category that has no training folder"
        else:
            folders[file] = folders[file]._replace(names=(category,))
