"""What became of the user's files, for them to confirm: which are versions of one picture, and which are left out."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from app.design.definition import Stimuli
from app.files.csv_writing import as_csv
from app.phrases import some
from app.studies.images.image_sets import ImageSet
from app.studies.images.manifests import MATCHED_BY
from app.studies.images.versions.evidence import UNSURE
from ml.stimuli.pictures import Picture


class Version(NamedTuple):
    image: Picture
    use: str | None
    """Either "training" or "test". None if it is left out."""
    matched_by: str | None

    @property
    def is_unsure(self) -> bool:
        return self.matched_by in UNSURE


class Group(NamedTuple):
    """A picture that has several versions."""

    name: str
    versions: list[Version]

    @property
    def is_unsure(self) -> bool:
        return any(each.is_unsure for each in self.versions)


class Review(NamedTuple):
    summary: list[str]
    groups: list[Group]
    """Those that most need a look come first."""
    left_out: dict[str, str]
    """Every file that no observer gets, with the reason."""

    def left_out_by_reason(self) -> dict[str, list[tuple[str, str]]]:
        """Group the files by reason, each with its own detail, such as the image that it is a copy of."""
        by_reason = defaultdict(list)
        for file, reason in self.left_out.items():
            kind, _, detail = reason.partition(": ")
            by_reason[kind].append((file, detail))
        return dict(by_reason)


def review_images(image_set: ImageSet, section: Stimuli) -> Review:
    uses = {(each.file, each.condition): each.split for each in image_set.open(section).pictures}
    versions = [
        Version(each, uses.get((each.file, each.condition)), image_set.matches.get(each.file))
        for each in sorted(image_set.pictures, key=lambda each: each.file)
    ]

    def place_in_group(version: Version) -> tuple[bool, bool]:
        """Put the originals first and the doubtful next, since a large group is not always shown whole."""
        is_original = version.image.condition == image_set.training_condition and not version.matched_by
        return not is_original, not version.is_unsure

    by_picture: dict[str, list[Version]] = defaultdict(list)
    for version in sorted(versions, key=place_in_group):
        by_picture[version.image.version_of or version.image.hash].append(version)
    groups = [Group(name, own) for name, own in by_picture.items() if len(own) > 1 and image_set.knows_versions]
    groups.sort(key=lambda group: (not group.is_unsure, group.name))
    left_out = image_set.left_out | dict(_left_out_of_the_split(versions))
    return Review(list(_summary(image_set, versions, groups)), groups, dict(sorted(left_out.items())))


def _left_out_of_the_split(versions: list[Version]) -> Iterator[tuple[str, str]]:
    learned = {each.image.version_of: each.image.file for each in reversed(versions) if each.use == "training"}
    for image, use, matched_by in versions:
        if use:
            continue
        if not image.version_of:
            yield image.file, "named like a training image, or a copy of one"
        else:
            kind = "perhaps a version" if matched_by in UNSURE else "a version"
            yield image.file, f"{kind} of a training image: {learned[image.version_of]}"


def _summary(image_set: ImageSet, versions: list[Version], groups: list[Group]) -> Iterator[str]:
    uses = Counter(each.use for each in versions)
    how = "as you marked them" if image_set.has_split else "split at random"
    training, test = uses["training"], uses["test"]
    rest = f" That leaves out {uses[None]:,}." if uses[None] else ""
    yield f"Of {len(versions):,} images, {training:,} are for training and {test:,} for the test, {how}.{rest}"
    if not image_set.knows_versions:
        yield "They were stored when versions were told by their file names alone, and keep the split that they had."
        return
    if groups:
        yield from _matches_by_condition(image_set, versions, groups)
    else:
        yield "Each is a picture of its own: none was found to be a version of another."
    matched = {each.image.condition for group in groups for each in group.versions}
    if unmatched := sorted({each.image.condition for each in versions} - matched - {image_set.training_condition}):
        yield (
            f"If the images in {some(unmatched)} were made from others here, and renamed, say so in a manifest's "
            "picture column. Otherwise a picture could be both learned and tested."
        )


def _matches_by_condition(image_set: ImageSet, versions: list[Version], groups: list[Group]) -> Iterator[str]:
    pictures = {each.image.version_of for each in versions}
    yield f"They show {len(pictures):,} pictures, {len(groups):,} of them in several versions."
    grouped = [version for group in groups for version in group.versions]
    with_others = Counter(each.image.condition for each in grouped)
    evidence: dict[str, Counter[str]] = defaultdict(Counter)
    for each in grouped:
        evidence[each.image.condition].update(filter(None, [each.matched_by]))
    totals = Counter(each.image.condition for each in versions)
    for condition in sorted(totals, key=lambda name: (name != image_set.training_condition, name)):
        ways = ", ".join(f"{count:,} by {way}" for way, count in evidence[condition].most_common())
        matched = f" (matched: {ways})" if ways else ""
        yield f"In {condition}, {with_others[condition]:,} of {totals[condition]:,} have another version{matched}."


def inferred_manifest(image_set: ImageSet) -> bytes:
    """Write as CSV a manifest that gives this set again, so that a user can correct its picture column."""
    rows = [
        (each.file, each.category, each.condition, each.split, each.version_of, image_set.matches.get(each.file))
        for each in sorted(image_set.pictures, key=lambda each: (each.version_of or "", each.file))
    ]
    columns = ("file", "category", "condition", "split", "picture", MATCHED_BY)
    return b"".join(as_csv([pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")]))
