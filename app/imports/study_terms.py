"""Imported trials in a study's own terms: its categories, conditions, images and stimulus set."""

from collections import defaultdict
from collections.abc import Iterable
from urllib.parse import unquote

import polars as pl
import sqlalchemy as sa

from app.analysis.agreement import IMAGE
from app.analysis.trials import NO_CONDITION, in_order
from app.files.labels import distinct, loosely, recoded
from app.imports.trial_files.image_names import endings, with_one_name_each
from app.imports.trial_files.mapping import Mapping, UndecidedError
from app.imports.trial_files.sets import UNNAMED, joined_by_images
from app.imports.trial_files.tally import listed
from app.phrases import counted
from app.store.connection import Database
from app.store.observers import IS_WHOLE
from app.store.tables.trials import observers, trials
from app.studies.stimuli import own_images, stored_stimuli
from app.studies.study import Study
from ml.errors import RefusedError
from ml.stimuli.pictures import Picture


def in_terms_of(
    database: Database, study: Study, found: pl.DataFrame, mapping: Mapping, notes: list[str]
) -> pl.DataFrame:
    """Give trials the study's labels, images and set. A set that is renamed keeps its old name as the `variant`."""
    for columns, known in (
        (("category", "expected", "response"), study.categories),
        (("condition",), study.conditions),
    ):
        found = found.with_columns(recoded(column, _respelled(distinct(found, column), known)) for column in columns)
    found = found.with_columns(pl.col("stimulus_set").replace(UNNAMED, None), variant=pl.lit(None, pl.String))
    _check_labels("categories", found["category"], study.categories)
    if study.has_stimuli:
        found = _on_the_studys_images(database, study, found, mapping, notes)
    elif mapping.sets != "separate":
        found = _with_the_studys_sets(database, study, found, notes)
    if len(study.conditions) == 1:
        found = found.with_columns(pl.col("condition").replace(NO_CONDITION, study.conditions[0]))
    _check_labels("conditions", found.filter(phase="test")["condition"], study.conditions)
    return found


def _respelled(labels: Iterable[str], known: tuple[str, ...]) -> dict[str, str]:
    by_key = {loosely(label): label for label in known}
    return {label: by_key.get(loosely(label), label) for label in labels if label not in known}


def _check_labels(field: str, used: pl.Series, known: tuple[str, ...]) -> None:
    if unknown := in_order(set(used.unique()) - set(known)):
        raise RefusedError(
            f"These trials have the {field} {listed(unknown)}, and this study has {listed(known, 50)}. To look at "
            "them on their own, choose New study, then From trial files."
        )


def _on_the_studys_images(
    database: Database, study: Study, found: pl.DataFrame, mapping: Mapping, notes: list[str]
) -> pl.DataFrame:
    """Give stimuli the hashes that the study's networks and people have, so that their trials pair up."""
    own_set = study.definition.stimuli.set
    found = found.join(_recognised(database, study, found), IMAGE, "left", maintain_order="left")
    shown = found.select("stimulus_set", "_hash", *IMAGE).drop_nulls(["stimulus_set", "stimulus"]).unique()
    shares = shown.group_by("stimulus_set").agg(pl.col("_hash").is_not_null().mean()).sort("stimulus_set").rows()
    alike = [name for name, share in shares if share > 0.5 and name != own_set and mapping.sets != "separate"]
    if mapping.sets == "join":
        alike = distinct(found, "stimulus_set")
    elif len(names := sorted({*alike, *(_sets_joined_before(database, study) if alike else ())})) > 1:
        # Edges, silhouettes and photographs of the same things are often given the same file names.
        raise UndecidedError(
            f"The sets {listed(names)} all have images with the names of this study's, counting earlier imports. Say "
            "whether they are all this study's images or sets of their own, or keep only one stimulus_set.",
            "sets",
        )
    is_own = pl.col("stimulus_set").is_in([own_set, *alike]).fill_null(True)
    is_known = is_own & pl.col("_hash").is_not_null()
    own = found.filter(is_own)
    if recognised := own.filter(pl.col("_hash") != pl.col("stimulus"))["_hash"].n_unique():
        notes.append(f"{counted(recognised, 'image')} of this study recognised by file name.")
    if unknown := distinct(own.filter(pl.col("_hash").is_null()), "stimulus"):
        notes.append(f"Not among this study's images, so not paired with its own observers: {listed(unknown)}.")
    if alike:
        notes.append(f"Taken as this study's own images, and compared with its observers: the set {listed(alike)}.")
    if apart := distinct(found.filter(~is_own), "stimulus_set"):
        notes.append(f"Analysed apart from this study's own observers: the set {listed(apart)}.")
    return found.with_columns(
        stimulus=pl.when(is_known).then("_hash").otherwise("stimulus"),
        condition=pl.when(is_known, condition=NO_CONDITION).then("_condition").otherwise("condition"),
        stimulus_set=pl.when(is_own).then(pl.lit(own_set)).otherwise("stimulus_set"),
        variant=pl.when(pl.col("stimulus_set").is_in(alike)).then("stimulus_set"),
    ).drop("_hash", "_condition")


def _recognised(database: Database, study: Study, found: pl.DataFrame) -> pl.DataFrame:
    """Find each shown image among the study's: by its hash, or by the longest ending of its path that fits."""
    by_name: dict[tuple[str, str], set[tuple[str, str]]] = defaultdict(set)
    with database.read() as connection:
        for each in stored_stimuli(connection, study.id):
            by_name[each.category, each.hash].add((each.hash, each.condition))
    image_set = own_images(database, study.definition.stimuli)
    pictures: list[Picture] = image_set.pictures if image_set else []
    for picture in pictures:
        for name in (picture.hash, *endings(picture.file)):
            by_name[picture.category, name].add((picture.hash, picture.condition))
    rows = []
    for stimulus, condition, category in found.select(IMAGE).drop_nulls().unique().iter_rows():
        for name in endings(unquote(stimulus)):
            fitting = [match for match in by_name.get((category, name), ()) if condition in (NO_CONDITION, match[1])]
            if len(fitting) == 1:
                rows.append((stimulus, condition, category, *fitting[0], name.count("/")))
            if fitting:
                break
    schema = {**dict.fromkeys([*IMAGE, "_hash", "_condition"], pl.String), "folders": pl.Int64}
    return _without_rivals(pl.DataFrame(rows, schema, orient="row"), found)


def _without_rivals(matches: pl.DataFrame, found: pl.DataFrame) -> pl.DataFrame:
    """Keep at most one match for each image: whoever saw intact/cat0.png and scrambled/cat0.png saw two."""
    shown = found.select("observer", "stimulus_set", *IMAGE).unique().join(matches, IMAGE)
    rivals = ("observer", "stimulus_set", "_hash", "_condition")
    is_best = pl.col("folders") == pl.col("folders").max()
    losers = shown.filter(~(is_best & (is_best.sum() == 1)).over(rivals))
    return matches.join(losers, IMAGE, "anti").drop("folders")


def _sets_joined_before(database: Database, study: Study) -> list[str]:
    first_trial = sa.select(trials.c.variant).where(trials.c.observer_id == observers.c.id).limit(1).scalar_subquery()
    query = sa.select(first_trial).where(observers.c.study_id == study.id, observers.c.source == "imported", IS_WHOLE)
    with database.read() as connection:
        return [name for name in set(connection.scalars(query)) if name]


def _with_the_studys_sets(database: Database, study: Study, found: pl.DataFrame, notes: list[str]) -> pl.DataFrame:
    """Name images and sets as the earlier imports did, in a study that has no images of its own."""
    columns = ("stimulus_set", "kind", *IMAGE)
    query = (
        sa.select(trials.c.stimulus_set, observers.c.kind, *trials.c[IMAGE])
        .join(observers)
        .where(trials.c.study_id == study.id, IS_WHOLE)
    )
    with database.read() as connection:
        rows = [tuple(row) for row in connection.execute(query.distinct())]
    stored = pl.DataFrame(rows, dict.fromkeys(columns, pl.String), orient="row")
    found, renaming = with_one_name_each(found, stored)
    notes += [renaming] if renaming else []
    stored = stored.drop_nulls("stimulus_set")
    found = found.with_columns(pl.col("stimulus_set").fill_null(UNNAMED))
    old, new = set(stored["stimulus_set"]), set(found["stimulus_set"].unique())
    pairs = joined_by_images(pl.concat([stored, found.select(columns)])).items() if old else ()
    joined = {one: other for pair in pairs for one, other in (pair, pair[::-1]) if one not in old and other in old}
    notes += (f"The set {one} has the images of {other}, and is taken as that." for one, other in joined.items())
    # Trials with no set would be counted with the study's only one.
    nameless: dict[str, str | None] = {} if old or len(new) > 1 else {UNNAMED: None}
    return found.with_columns(recoded("stimulus_set", nameless | joined))
