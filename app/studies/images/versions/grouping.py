"""Which picture each image of a set is a version of: as its manifest says, or else as names and pixels show."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from scipy.cluster.hierarchy import DisjointSet

from app.phrases import some
from app.studies.images.versions.evidence import UNSURE, Evidence, Folder, Link, Pairs
from app.studies.images.versions.file_names import words_of
from app.studies.images.versions.likeness import Look
from app.studies.images.versions.matching import Originals
from ml.stimuli.pictures import Picture


class Grouping(NamedTuple):
    pictures: list[Picture]
    """Each with its `version_of`."""
    matches: dict[str, str]
    """For each file that was matched with another, by what evidence."""
    notes: list[str]


class Place(NamedTuple):
    split: str | None
    condition: str


class Findings(NamedTuple):
    links: list[Link]
    namesakes: Pairs
    """Those that count as different pictures, though the user may know better."""


def group_versions(
    images: Sequence[Picture], looks: Look, training_condition: str, made_from_one: Mapping[str, str]
) -> Grouping:
    """Give each image its picture. `made_from_one` pairs files that their generator's table shows to be versions."""
    is_all_named = all(image.version_of for image in images)
    found = Findings([], {}) if is_all_named else _infer(images, looks, training_condition)
    groups, matches = _join(images, [*_given_links(images, training_condition, made_from_one), *found.links])

    def precedence(image: Picture) -> tuple[bool, bool, bool, str]:
        return not image.version_of, image.split == "test", image.condition != training_condition, image.file

    # A picture that the manifest does not name is called after its first file, in the training condition if any.
    named = list(images)
    for group in groups.subsets():
        first = min((images[at] for at in group), key=precedence)
        for at in group:
            named[at] = images[at]._replace(version_of=first.version_of or first.file)
    apart = {
        image: original
        for image, original in found.namesakes.items()
        if not groups.connected(image, original) and not (images[image].version_of and images[original].version_of)
    }
    return Grouping(named, matches, [*_notes(images, matches, apart), *_names_across_categories(images)])


def _join(images: Sequence[Picture], links: list[Link]) -> tuple[DisjointSet, dict[str, str]]:
    """Follow the links, the strongest first. Give the groups, and the evidence by which each file joined its group."""
    groups = DisjointSet(range(len(images)))
    # By each group's root.
    is_named = [image.version_of is not None for image in images]
    matches: dict[str, str] = {}
    strength = {evidence: place for place, evidence in enumerate(Evidence)}
    for image, original, evidence in sorted(links, key=lambda link: strength[link.evidence]):
        named = is_named[groups[image]], is_named[groups[original]]
        # What the manifest keeps apart stays apart, unless it is the very same image.
        if all(named) and evidence not in (Evidence.MANIFEST, Evidence.SAME_PIXELS):
            continue
        if groups.merge(image, original):
            is_named[groups[image]] = any(named)
            file = images[original if images[image].file in matches else image].file
            if evidence in UNSURE or file not in matches:
                matches[file] = evidence.value
    return groups, matches


def _given_links(
    images: Sequence[Picture], training_condition: str, made_from_one: Mapping[str, str]
) -> Iterator[Link]:
    # The training images come first, so that the others are said to be matched with them.
    by_name: dict[str, int] = {}
    by_hash: dict[str, int] = {}
    by_source: dict[str, int] = {}
    for at, image in sorted(
        enumerate(images), key=lambda each: (each[1].condition != training_condition, each[1].file)
    ):
        for firsts, key, evidence in (
            (by_name, image.version_of, Evidence.MANIFEST),
            (by_hash, image.hash, Evidence.SAME_PIXELS),
            (by_source, made_from_one.get(image.file), Evidence.ITER_NUM),
        ):
            if key and firsts.setdefault(key, at) != at:
                yield Link(at, firsts[key], evidence)


def _infer(images: Sequence[Picture], looks: Look, training_condition: str) -> Findings:
    """Look for versions by comparing each folder with the training images and one test folder, not with all."""
    words = [words_of(image.file) for image in images]
    folders = _folders(images)
    has_split = images[0].split is not None
    learned_at = Place("training" if has_split else None, training_condition)
    learned = Originals(folders.pop(learned_at), words, looks)
    links = learned.own_versions()

    def suits_as_originals(place: Place) -> tuple[bool, int, str]:
        return place.condition == training_condition, sum(map(len, folders[place].values())), place.condition

    tested_at = max(folders, key=suits_as_originals, default=None)
    tested = Originals(folders[tested_at], words, looks) if tested_at and len(folders) > 1 else None
    doubtful: Pairs = {}
    unrelated: Pairs = {}
    for place, folder in sorted(folders.items()):
        # In one condition, a version would look the same. So train/cat/7.png is not test/cat/7.png for its name.
        is_distorted = place.condition != training_condition
        comparison = learned.versions_in(folder, is_distorted=is_distorted)
        links += comparison.links
        doubtful |= comparison.doubtful
        unrelated |= comparison.unrelated
        if tested and place != tested_at:
            among_tests = tested.versions_in(folder, is_distorted=True).links
            # A guess between two test images guards against no leak, and could chain pictures together.
            links += [link for link in among_tests if link.evidence != Evidence.RESEMBLANCE]
    if has_split:
        # The user's own split says that they differ, and a doubt does not overrule that.
        explained = {link.image for link in links}
        return Findings(links, {image: original for image, original in doubtful.items() if image not in explained})
    return Findings(links + [Link(*pair, Evidence.NAME_ALONE) for pair in doubtful.items()], unrelated)


def _folders(images: Sequence[Picture]) -> dict[Place, Folder]:
    """Sort images into folders in the order of their hashes, so that the order of a manifest changes nothing."""
    folders: dict[Place, Folder] = defaultdict(lambda: defaultdict(list))
    for at in sorted(range(len(images)), key=lambda at: (images[at].hash, images[at].file)):
        folders[Place(images[at].split, images[at].condition)][images[at].category].append(at)
    return {place: dict(folder) for place, folder in folders.items()}


def _notes(images: Sequence[Picture], matches: dict[str, str], namesakes: Pairs) -> Iterator[str]:
    if unsure := sorted(file for file, evidence in matches.items() if evidence in UNSURE):
        yield (
            f"For {len(unsure):,} of the images, such as {unsure[0]}, the pixels do not settle whether they are "
            "versions of others. They count as versions, so that nothing leaks from training to test. If they are "
            "not, say so in a manifest's picture column."
        )
    if namesakes:
        image, original = min((images[image].file, images[original].file) for image, original in namesakes.items())
        if images[0].split:
            verdict = "the pixels do not settle whether they are versions. Your split is kept"
        else:
            verdict = "look no more like them than others do. They count as different pictures"
        yield (
            f"{len(namesakes):,} of the images are named like others, as {image} is like {original}, but {verdict}. "
            "If they are versions, say so in a manifest's picture column."
        )


def _names_across_categories(images: Sequence[Picture]) -> Iterator[str]:
    """Note picture names in several categories: right for one face's expressions, a slip if each is numbered anew."""
    categories: dict[str, set[str]] = defaultdict(set)
    for image in images:
        if image.version_of:
            categories[image.version_of].add(image.category)
    if shared := sorted(name for name, own in categories.items() if len(own) > 1):
        yield (
            f"The manifest gives the same picture to images of different categories: {some(shared)}. Each name counts "
            "as one picture, on one side of the split. If they are different pictures, give them different names."
        )
