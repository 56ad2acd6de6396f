"""Each figure's words and numbers. The same rows are drawn and downloaded."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from app.analysis.estimate import Estimate
from app.analysis.trials import NO_CONDITION, in_order
from app.reports.plan import PUBLISHED
from app.reports.results import Results

Row = dict[str, Any]

MAX_MATCHED_PANELS = 60
MAX_CONFUSION_LABELS = 40


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    rows: list[Row]


def figures(results: Results, condition: str | None = None) -> dict[str, Figure]:
    """Make the figures that have anything to show. `condition` narrows the confusion matrices."""
    made = (
        _accuracy(results),
        _contrasts(results),
        _consistency(results),
        _learning(results),
        _matched(results),
        _training(results),
        _confusions(results, condition),
    )
    return {figure.name: figure for figure in made if figure.rows}


def _row(results: Results, estimate: Estimate, *fields: str, **more: Any) -> Row:
    own = {name: getattr(estimate, name) for name in (*fields, "value", "low", "high", "n", "over")}
    return {"observer": results.name(estimate.observer), **more, **own}


def _credit(results: Results) -> str:
    reference = results.study.definition.analysis.reference
    return f" Published data: {reference.credit.rstrip('.')}." if reference and PUBLISHED in results.shown else ""


def _accuracy(results: Results) -> Figure:
    analysis = results.study.definition.analysis
    rows = []
    for name in results.shown:
        found = {e.condition: e for e in results.all("accuracy", name) if e.value is not None}
        basis = results.basis(name)
        if analysis.series and results.is_planned:
            for series, conditions in analysis.series.items():
                for step, condition in enumerate(conditions):
                    level = analysis.levels[step] if step < len(analysis.levels) else f"Level {step}"
                    if condition in found:
                        rows.append(
                            _row(results, found[condition], "condition", basis=basis, series=series, level=level)
                        )
        else:
            wanted: list[str | None] = [*results.conditions] or [None]
            rows += [_row(results, found[c], basis=basis, condition=c or NO_CONDITION) for c in wanted if c in found]
    caption = (
        "Mean accuracy with 95% intervals: over participants, over a network's seeds or learners, or over images for "
        f"a single observer. The dashed line is chance, 1 in {results.choices}."
    )
    if results.view.extended and results.analysed.has_extended:
        caption += " Networks' extended test images are counted too, which people do not see."
    elif any(run.status == "done" for run in results.runs) and results.is_planned:
        caption += " Networks that were run here answered the images that this study shows to people."
    if any(e.value is None for name in results.networks for e in results.all("accuracy", name)):
        caption += " A network has no point where the right answer was not among its choices."
    return Figure(
        "accuracy", "Accuracy by condition" if results.conditions else "Accuracy", caption + _credit(results), rows
    )


def _contrasts(results: Results) -> Figure:
    found = [e for name in results.shown for e in results.all("contrast", name) if e.value is not None]
    rows = [_row(results, e, "contrast") for e in found]
    caption = f"{results.metrics['contrast'].definition} Bars are 95% intervals"
    caption += "; published means do not give one." if results.all("contrast", PUBLISHED) else "."
    return Figure("contrasts", "Planned contrasts", caption + _credit(results), rows)


def _consistency(results: Results) -> Figure:
    people = results.people or ""
    found = results.consistencies
    rows = [_row(results, e, "minimum", "maximum", other=results.name(people)) for e in found if e.value is not None]
    caption = (
        f"{results.metrics['error_consistency'].definition} Lines are 95% intervals over images, and grey bars the "
        "range that the two accuracies allow."
    )
    return Figure("consistency", f"Error consistency with {results.name(people).lower()}", caption, rows)


def _learning(results: Results) -> Figure:
    rows = [_row(results, e, "block") for group in results.groups for e in results.all("block_accuracy", group.name)]
    caption = "Mean accuracy in each training block, with 95% intervals."
    if results.study.has_stimuli and results.is_planned:
        caption += (
            " Those who missed the criterion (dashed) or left early are included for the blocks that they completed. "
            "Participants stop when they meet it, so later blocks hold only the slower ones"
        )
        caption += ", and their matched learners." if results.analysed.matched else "."
    return Figure("learning", "Learning, block by block", caption, rows)


def _matched(results: Results) -> Figure:
    learners: dict[str, list[tuple[str, str]]] = {}
    people = {member: group.name for group in results.groups if not group.is_network for member in group.members}
    for group in results.groups:
        for member in group.members:
            if (person := results.analysed.matched.get(member)) in people:
                learners.setdefault(person, [(people[person], person)]).append((group.name, member))

    def curve(person: str, group: str, observer: str) -> Iterator[Row]:
        met = results.one("block_at_criterion", observer)
        for e in results.all("block_accuracy", observer):
            row = {"participant": person, "observer": results.name(group), "block": e.block, "value": e.value}
            yield row | {"met_criterion": met is not None and met.value == e.block}

    rows = [row for person in in_order(learners) for pair in learners[person] for row in curve(person, *pair)]
    caption = (
        "Each participant, and a network that saw the same images in the same order with the same feedback. A ring "
        "marks the block in which each first met the criterion (dashed). The network stops when its participant did."
    )
    if len(learners) > MAX_MATCHED_PANELS:
        caption += f" The first {MAX_MATCHED_PANELS} of {len(learners):,} are drawn; the CSV has them all."
    return Figure("matched", "The matched learner, person by person", caption, rows)


def _training(results: Results) -> Figure:
    fields = ("step", "images_seen", "validation_accuracy", "validation_loss")
    rows: list[Row] = [
        {"observer": run.label, "run": number, "seed": run.seed}
        | {name: check[name] for name in fields}
        | {"held_out": (run.record or {}).get("validation_held_out")}
        for number, run in enumerate(results.runs if results.is_planned else (), start=1)
        for check in run.checks
    ]
    caption = _checked_on(rows)
    if criterion := results.plan.criterion:
        each = " a problem" if criterion.training_is_measurement else ""
        caption += f" A person sees at most {criterion.max_images:,} training images{each}."
    if rows:
        caption += f" The longest run here saw {max(row['images_seen'] for row in rows):,}."
    return Figure("training", "Networks' training, step by step", caption, rows)


def _checked_on(rows: list[Row]) -> str:
    """Say what the training curves were measured on. A run's record says so only once it has finished."""
    held_out = {row["held_out"] for row in rows}
    if held_out == {True}:
        return "Accuracy on held-out images of the training condition, one line a run."
    if held_out == {False}:
        return "Accuracy on the networks' own training images, as there were too few to hold any out; one line a run."
    sentence = "Accuracy on the images that each run is checked on, one line a run."
    if on_training := dict.fromkeys(row["observer"] for row in rows if row["held_out"] is False):
        sentence += f" These were training images for {'; '.join(on_training)}."
    return sentence


def _confusions(results: Results, condition: str | None) -> Figure:
    cells = {name: [e for e in results.all("confusion", name) if e.condition == condition] for name in results.tested}
    given = {e.response for own in cells.values() for e in own}
    responses: list[str | None] = [*dict.fromkeys([*results.categories, *in_order(filter(None, given))])]
    responses += [None] if None in given else []
    rows = []
    for name, own in cells.items() if len(responses) <= MAX_CONFUSION_LABELS else ():
        shares, totals = {(e.category, e.response): e.value for e in own}, {e.category: e.n for e in own}
        rows += [
            {
                "observer": results.name(name),
                "condition": condition or NO_CONDITION,
                "category": category,
                "response": response,
                "value": shares.get((category, response), 0.0),
                "n": totals[category],
            }
            for category in results.categories
            if category in totals
            for response in responses
        ]
    where = f"in {condition}" if condition else "in all conditions together"
    caption = f"Each row is a category's test trials {where}, and each cell the percentage that got that response."
    return Figure("confusions", "Confusion matrices", caption, rows)
