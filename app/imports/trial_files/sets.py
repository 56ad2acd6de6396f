"""Which trials are of one stimulus set. Each is analysed on its own, so pooling or splitting changes every number."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import polars as pl

from app.analysis.agreement import IMAGE
from app.files.labels import distinct, recoded
from app.files.table import FILE
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.tally import Tally, listed

UNNAMED = "unnamed"


def with_sets(trials: pl.DataFrame, mapping: Mapping, names: Sequence[str], tally: Tally) -> pl.DataFrame:
    if mapping.sets == "join":
        return trials.with_columns(stimulus_set=pl.lit(min(distinct(trials, "stimulus_set"), default=None), pl.String))
    trials = _apart_by_categories(trials, mapping, names)
    if trials["stimulus_set"].n_unique() == 1:
        return trials
    trials = trials.with_columns(pl.col("stimulus_set").fill_null(UNNAMED))
    joined = {} if mapping.sets == "separate" else joined_by_images(trials)
    if joined:
        pairs = listed((f"{name} and {other}" for name, other in joined.items()), 20)
        tally.note(f"Sets that have the same images and no observer in common are taken as one: {pairs}.")
    trials = trials.with_columns(recoded("stimulus_set", joined))
    if len(sets := distinct(trials, "stimulus_set")) > 1:
        tally.note(f"There are {len(sets):,} stimulus sets, each analysed on its own: {listed(sets, 20)}.")
    return trials


def joined_by_images(trials: pl.DataFrame) -> dict[str, str]:
    """Pair the sets that have the same images, since people's files and networks' often name one set differently.

    Two sets of one lab can share their images' names. So sets are joined only if each is the other's one match, and
    they do not both have people or both have networks. Trials that name no set join whichever one has their images.
    """
    sets = trials.group_by("stimulus_set").agg(
        has_people=(pl.col("kind") == "human").any(),
        has_networks=(pl.col("kind") == "network").any(),
        has_images=pl.col("stimulus").is_not_null().any(),
    )
    open_sets = sets.filter((pl.col("has_people") != pl.col("has_networks")) | (pl.col("stimulus_set") == UNNAMED))
    if len(sets) == 2 and UNNAMED in sets["stimulus_set"] and not sets["has_images"].all():
        return {UNNAMED: next(name for name in sets["stimulus_set"] if name != UNNAMED)}
    if open_sets.is_empty():
        return {}
    images = trials.select("stimulus_set", *IMAGE).drop_nulls().unique()
    owners = images.group_by(IMAGE).agg(pl.col("stimulus_set").sort())["stimulus_set"].value_counts().rows()
    sizes = dict(images["stimulus_set"].value_counts().rows())
    has_people = dict(open_sets.select("stimulus_set", "has_people").rows())
    shared: Counter[tuple[str, str]] = Counter()
    for holders, count in owners:
        named = [name for name in holders if name != UNNAMED]
        people, networks = ([name for name in named if has_people.get(name) is kind] for kind in (True, False))
        pairs = [(UNNAMED, name) for name in named] if UNNAMED in holders else []
        pairs += [(networks[0], people[0])] if len(people) == len(networks) == 1 else []
        for pair in pairs:
            shared[pair] += count
    matches = [pair for pair, count in shared.items() if 2 * count > min(sizes[name] for name in pair)]
    mentions = Counter(name for pair in matches for name in pair)
    return {one: other for one, other in sorted(matches) if mentions[one] == mentions[other] == 1}


def _apart_by_categories(trials: pl.DataFrame, mapping: Mapping, names: Sequence[str]) -> pl.DataFrame:
    """Make separate sets of files that name no set and have no category in common, or ask whether to."""
    unnamed = trials.filter(pl.col("stimulus_set").is_null())
    by_file = unnamed.group_by(FILE, maintain_order=True).agg(pl.col("category").unique()).rows()
    # Each category points to one that was in a file with it, and so on up to the one that stands for them all.
    parents: dict[str, str] = {}

    def root(category: str) -> str:
        while (parent := parents.setdefault(category, category)) != category:
            parents[category], category = parents[parent], parent
        return category

    for _, categories in by_file:
        for category in categories:
            parents[root(category)] = root(categories[0])
    first_files = {root(categories[0]): file for file, categories in reversed(by_file) if len(categories) > 1}
    if len(first_files) < 2:
        return trials
    if mapping.sets is None:
        examples = listed((names[file] for file in sorted(first_files.values())), 3)
        raise UndecidedError(
            f"These files have no category in common: {examples}. Say whether they are one stimulus set or several.",
            "sets",
            "--sets join, or --sets separate",
        )
    # Not after a file, whose name can hold a recruiter's id.
    members = defaultdict(list)
    for category in sorted(parents):
        members[root(category)].append(category)
    set_names = {key: listed(own, 3) for key, own in members.items()}
    labels = {file: set_names[root(categories[0])] for file, categories in by_file}
    by_categories = pl.col(FILE).replace_strict(labels, default=None, return_dtype=pl.String)
    return trials.with_columns(pl.col("stimulus_set").fill_null(by_categories))
