"""`eyetoeye analyse`: trial files in, estimates out, with no server or database."""

import sys
from pathlib import Path
from typing import Annotated

import typer
lazy from pydantic_core import to_json

from app.analysis.plan import Contrast, Criterion, Plan
from app.cli import trial_options as options
from ml.errors import RefusedError
lazy from app.analysis.estimates import estimates
lazy from app.analysis.printing import print_tables
lazy from app.analysis.trials import counted, groups_of, in_order
lazy from app.design.definition import from_toml
lazy from app.imports.trial_files.sources import read_path
lazy from app.reports.plan import planned_analysis
lazy from app.studies.measure_options import with_checked_options

_UNEXPLAINED = (
    "Excluded observers with no `exclusion` to say why ({:,}) are left out of the learning curves too. If any only "
    "missed the criterion or did not finish, learning looks better than it was: export the study again."
)


def analyse(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="Trial files, or folders or zips of them.")],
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
    column: options.Column = None,
    pattern: options.Pattern = None,
    only: options.Only = None,
    response: options.Response = None,
    response_for: options.ResponseFor = None,
    no_answer: options.NoAnswer = None,
    keep_practice: options.KeepPractice = False,
    rt_unit: options.RtUnit = None,
    namesakes: options.Namesakes = None,
    sets: options.Sets = None,
    kind: options.Kind = None,
    mapping: options.SavedMapping = None,
    save_mapping: options.SaveMapping = None,
) -> None:
    """Analyse trial files: accuracy, t-tests, contrasts and error consistency, with 95% intervals."""
    contrasts = tuple(map(_contrast, contrast or ()))
    filed = _plan_in(study) if study else Plan()
    plan = filed._replace(
        baseline=baseline or filed.baseline,
        contrasts=contrasts or filed.contrasts,
        criterion=Criterion(criterion) if criterion else filed.criterion,
    )
    chosen = options.mapping_from(
        mapping,
        column=column or [],
        pattern=pattern or [],
        only=only or [],
        response=response or [],
        response_for=response_for or [],
        settings={"no_answer": no_answer, "keep_practice": keep_practice, "rt_unit": rt_unit}
        | {"namesakes": namesakes, "sets": sets, "kind": kind},
    )
    all_trials = options.read_and_report(files, chosen)
    if save_mapping:
        options.save(chosen, save_mapping)
    trials = counted(all_trials, with_excluded=with_excluded, training_is_measurement=plan.training_is_measurement)
    if trials.is_empty():
        advice = "" if with_excluded else " Try --with-excluded."
        raise RefusedError(f"Every trial is a preview's or an excluded participant's.{advice}")
    unexplained = all_trials.filter(all_trials["exclusion"].is_null(), excluded=True, phase="training")
    if len(unexplained) and not (with_excluded or plan.training_is_measurement):
        print(_UNEXPLAINED.format(unexplained["observer"].n_unique()), file=sys.stderr)
    conditions = in_order(trials["condition"].unique())
    for name in [baseline, *(name for each in contrasts for name in each.first + each.second)]:
        if name is not None and name not in conditions:
            raise RefusedError(f"The trials have no condition named {name}. They have: {', '.join(conditions[:20])}.")
    found = estimates(trials, plan, extended=extended, list_pairs=as_json)
    if as_json:
        print(to_json([estimate.record() for estimate in found], ensure_ascii=True).decode())
    else:
        print_tables(found, groups_of(trials))


def _contrast(text: str) -> Contrast:
    name, _, conditions = text.rpartition("=")
    sides = [tuple(part.strip() for part in side.split(",") if part.strip()) for side in conditions.split(":")]
    if len(sides) != 2 or not all(sides) or len({*sides[0], *sides[1]}) < len(sides[0] + sides[1]):
        raise RefusedError(f"--contrast {text}: give two lists of different conditions, as in shear1,shear2:rot1,rot2.")
    return Contrast(name or " − ".join(", ".join(side) for side in sides), *sides)


def _plan_in(study_file: Path) -> Plan:
    definition = from_toml(read_path(study_file))
    return planned_analysis(definition.model_copy(update={"analysis": with_checked_options(definition.analysis)}))
