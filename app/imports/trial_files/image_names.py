"""One image under two names, as when people's files say img/cat0.jpg and a network's says cat0."""

import re
from collections.abc import Collection
from pathlib import PurePosixPath

import polars as pl

from app.analysis.agreement import IMAGE
from app.phrases import counted

MAX_FOLDERS = 10

_BARE_NAME = r"([^/\\]+?)(?:\.[A-Za-z]{3,4})?$"


def endings(path: str) -> list[str]:
    """List a path's endings, longest first, with and without the extension, since images get converted."""
    *folders, name = re.split(r"[/\\]", path.casefold())[-MAX_FOLDERS:]
    names = dict.fromkeys([name, PurePosixPath(name).stem])
    return ["/".join([*folders[start:], each]) for start in range(len(folders) + 1) for each in names]


def with_one_name_each(trials: pl.DataFrame, stored: pl.DataFrame | None = None) -> tuple[pl.DataFrame, str | None]:
    """Give the trials, and a note if any image was renamed. An image among the `stored` ones keeps its name there."""
    shown = trials.select(IMAGE).drop_nulls().unique().with_columns(is_stored=False)
    if stored is not None:
        shown = pl.concat([stored.select(IMAGE).drop_nulls().unique().with_columns(is_stored=True), shown])
    alike = ("condition", "category", "bare_name")
    bare_name = pl.col("stimulus").str.extract(_BARE_NAME).str.to_lowercase()
    shown = shown.with_columns(bare_name=bare_name).filter(pl.col("stimulus").n_unique().over(alike) > 1)
    if shown.is_empty():
        return trials, None
    # Whoever saw both saw two images.
    seen = trials.select("observer", *IMAGE).join(shown, IMAGE, "semi").unique().with_columns(bare_name=bare_name)
    shown = shown.join(seen.filter(pl.len().over("observer", *alike) > 1), alike, "anti")
    groups = shown.group_by(alike).agg("stimulus", kept=pl.col("stimulus").filter("is_stored"))
    renamings = [
        (name, condition, category, kept)
        for condition, category, _, names, stored_names in groups.rows()
        if len(stored_names) < 2 and (fullest := _fullest(names))
        for kept in stored_names or [fullest]
        for name in set(names) - {kept}
    ]
    if not renamings:
        return trials, None
    renamed = pl.DataFrame(renamings, dict.fromkeys([*IMAGE, "_name"], pl.String), orient="row")
    trials = trials.join(renamed, IMAGE, "left", maintain_order="left")
    name, *_, kept = min(renamings)
    note = f"{counted(len(renamings), 'image')} matched by file name, such as {name} with {kept}."
    return trials.with_columns(stimulus=pl.coalesce("_name", "stimulus")).drop("_name"), note


def _fullest(names: Collection[str]) -> str | None:
    """Find the name of which all others are endings. There is none for intact/cat0.png and scrambled/cat0.png."""
    longest = max(names, key=lambda name: (len(name), name))
    its_endings = endings(longest)
    return longest if all(endings(name)[0] in its_endings for name in names) else None
