"""`eyetoeye analyse`: trial files in, estimates out, with no server or database."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from app.analysis.estimate import Contrast
from ml.errors import RefusedError

if TYPE_CHECKING:
    from app.analysis.estimates import Plan
    from app.analysis.trial_files import ColumnMapping

_ROLES = ("observer", "category", "response", "condition", "stimulus", "expected")
_MAPPING = "Other tools' tables"
_UNEXPLAINED = (
    "Excluded observers with no `exclusion` to say why ({:,}) are left out of the learning curves too. If any only "
    "missed the criterion or did not finish, learning looks better than it was: export the study again."
)


def analyse(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Trial files: CSV, TSV or xlsx.")],
    study: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Take the baseline, contrasts and criterion from a study file.")
    ] = None,
    baseline: Annotated[
        str | None, typer.Option(metavar="CONDITION", help="Test each other condition against this one.")
    ] = None,
    contrast: Annotated[
        list[str] | None,
        typer.Option(metavar="[NAME=]A,B:C,D", help="Mean accuracy in conditions A and B minus that in C and D."),
    ] = None,
    criterion: Annotated[
        float | None, typer.Option(min=0, max=1, help="Report the first training block with this accuracy.")
    ] = None,
    extended: Annotated[bool, typer.Option("--extended", help="Add networks' extended test images.")] = False,
    with_excluded: Annotated[bool, typer.Option("--with-excluded", help="Count excluded participants too.")] = False,
    # Nothing in the analysis is random, but scripts that give a seed must still run.
    seed: Annotated[int, typer.Option(min=0, hidden=True)] = 0,
    as_json: Annotated[bool, typer.Option("--json", help="Print every estimate as JSON.")] = False,
    column: Annotated[
        list[str] | None,
        typer.Option(
            metavar="ROLE=COLUMN", help=f"Which column holds what: {', '.join(_ROLES)}.", rich_help_panel=_MAPPING
        ),
    ] = None,
    only: Annotated[
        list[str] | None, typer.Option(metavar="COLUMN=VALUE", help="Keep only these rows.", rich_help_panel=_MAPPING)
    ] = None,
    response: Annotated[
        list[str] | None,
        typer.Option(metavar="KEY=CATEGORY", help="What a key or button stands for.", rich_help_panel=_MAPPING),
    ] = None,
) -> None:
    """Analyse trial files: accuracy, t-tests, contrasts and error consistency, with 95% intervals."""
    from pydantic_core import to_json

    from app.analysis.estimates import Plan, estimates
    from app.analysis.learning import Criterion
    from app.analysis.printing import print_tables
    from app.analysis.streaks import StreakCriterion
    from app.analysis.trial_files import read_trial_files
    from app.analysis.trials import counted, groups_of, in_order

    asked = Plan(baseline, tuple(map(_contrast, contrast or ())), Criterion(criterion) if criterion else None)
    filed = _study_plan(study) if study else asked
    read = read_trial_files(((_read(path), path.name) for path in files), _mapping(column, only, response))
    for note in read.notes:
        print(note, file=sys.stderr)
    by_streak = isinstance(asked.criterion or filed.criterion, StreakCriterion)
    trials = counted(read.trials, with_excluded=with_excluded, by_streak=by_streak)
    if trials.is_empty():
        advice = "" if with_excluded else " Try --with-excluded."
        raise RefusedError(f"Every trial is a preview's or an excluded participant's.{advice}")
    unexplained = read.trials.filter(read.trials["exclusion"].is_null(), excluded=True, phase="training")
    if len(unexplained) and not (with_excluded or by_streak):
        print(_UNEXPLAINED.format(unexplained["observer"].n_unique()), file=sys.stderr)
    conditions = in_order(trials["condition"].unique())
    for name in [baseline, *(name for each in asked.contrasts for name in each.first + each.second)]:
        if name is not None and name not in conditions:
            raise RefusedError(f"The trials have no condition named {name}. They have: {', '.join(conditions[:20])}.")
    plan = Plan(baseline or filed.baseline, asked.contrasts or filed.contrasts, asked.criterion or filed.criterion)
    found = estimates(trials, *plan, extended=extended, list_pairs=as_json)
    if as_json:
        print(to_json([estimate.record() for estimate in found], ensure_ascii=True).decode())
    else:
        print_tables(found, groups_of(trials))


def _read(path: Path) -> bytes:
    from app.analysis.table import MAX_FILE_BYTES

    try:
        with path.open("rb") as file:
            return file.read(MAX_FILE_BYTES + 1)
    except OSError as error:
        raise RefusedError(f"{path} cannot be read: {error.strerror}.") from None


def _study_plan(path: Path) -> "Plan":
    from app.results.plan import planned_analysis
    from app.studies.definition import from_toml

    return planned_analysis(from_toml(_read(path)))


def _contrast(text: str) -> Contrast:
    name, _, conditions = text.rpartition("=")
    sides = [tuple(part.strip() for part in side.split(",") if part.strip()) for side in conditions.split(":")]
    if len(sides) != 2 or not all(sides) or len({*sides[0], *sides[1]}) < len(sides[0] + sides[1]):
        raise RefusedError(f"--contrast {text}: give two lists of different conditions, as in shear1,shear2:rot1,rot2.")
    return Contrast(name or " − ".join(", ".join(side) for side in sides), *sides)


def _pairs(option: str, texts: list[str] | None) -> dict[str, str]:
    if bad := [text for text in texts or () if "=" not in text]:
        raise RefusedError(f"{option} {bad[0]}: give two values joined by =.")
    return dict(text.split("=", 1) for text in texts or ())


def _mapping(column: list[str] | None, only: list[str] | None, response: list[str] | None) -> "ColumnMapping | None":
    from app.analysis.trial_files import ColumnMapping

    if not (column or only or response):
        return None
    columns = {"observer" if role == "participant" else role: name for role, name in _pairs("--column", column).items()}
    if unknown := columns.keys() - set(_ROLES):
        raise RefusedError(f"--column {min(unknown)}: the roles are {', '.join(_ROLES)}.")
    return ColumnMapping(
        columns.get("category", "category"),
        columns.get("response", "response"),
        observer=columns.get("observer"),
        condition=columns.get("condition"),
        stimulus=columns.get("stimulus"),
        expected=columns.get("expected"),
        only=_pairs("--only", only),
        responses=_pairs("--response", response),
    )
