"""The Methods of a study, written from its stored observers, trials and run records: what ran, not what was planned."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import sqlalchemy as sa

from app.analysis.kappa import MIN_SHARED_IMAGES
from app.analysis.trials import OUTCOME_EXCLUSIONS, PARTLY_STORED
from app.design.definition import OWN_IMAGES
from app.design.network_plan import plan_from
from app.design.options import STORED
from app.phrases import counted, listed, span
from app.store.rows import read_rows, select_fields
from app.store.tables.participants import departures
from app.store.tables.trials import observers, trials
from app.studies.stimuli import stored_stimuli
from app.studies.study import Study

# Any other reason is the experimenter's free text, which could name the person.
_EXCLUSIONS = {
    "unfinished": "had not finished",
    "impossible": "sent answers that no person could have given",
    "criterion": "missed the training criterion",
    "returned": "returned their submission",
    "automation": "showed signs of automation",
    "too fast": "responded too fast",
    "exposure": "had too many mistimed exposures",
    "hidden tab": "hid the page too often",
}
_PLATFORMS = {"link": "an anonymous link", "prolific": "Prolific", "sona": "SONA", "connect": "CloudResearch Connect"}

Run = dict[str, Any]


@dataclass
class _Observer:
    group: str
    kind: str
    source: str
    exclusion: str | None


def methods(connection: sa.Connection, study: Study, runs: Sequence[Run]) -> dict[str, str]:
    """Write a paragraph for each heading that has anything to say."""
    stored = connection.execute(select_fields(_Observer, observers).where(observers.c.study_id == study.id))
    everyone = [each for each in read_rows(_Observer, stored) if each.exclusion not in PARTLY_STORED]
    collected = [each for each in everyone if each.source == "collected"]
    done = [run for run in runs if run["status"] == "done" and run["record"]]
    recipes = defaultdict(list)
    for run in done:
        recipes[run["label"], str(run["plan"] | {"seed": None, "seeds": None, "condition": None})].append(run)
    paragraphs = {
        "Participants": [*_participants(study, everyone), *_withdrawals(connection, study)],
        "Stimuli": _stimuli(connection, study) if study.has_stimuli else (),
        "Procedure": _procedure(connection, study) if collected else (),
        "Networks": _networks(study, list(recipes.values()), everyone),
        "Analysis": _analysis(study),
    }
    return {heading: text for heading, sentences in paragraphs.items() if (text := " ".join(sentences))}


def _participants(study: Study, everyone: Sequence[_Observer]) -> Iterator[str]:
    def of(source: str) -> list[_Observer]:
        return [each for each in everyone if each.source == source and each.kind == "human"]

    if people := of("collected"):
        platform = _PLATFORMS[study.definition.recruitment.platform]
        yield f"{counted(len(people), 'person', 'people')}, recruited through {platform}, consented and began online."
        reasons = Counter(
            _EXCLUSIONS.get(each.exclusion, "at the experimenter's decision") for each in people if each.exclusion
        )
        if reasons:
            why = listed(f"{count:,} {reason}" for reason, count in reasons.most_common())
            yield f"After {counted(reasons.total(), 'exclusion')} ({why}), {len(people) - reasons.total():,} remained."
            if any(each.exclusion in OUTCOME_EXCLUSIONS for each in people) and study.procedure.has_test:
                yield "Those excluded only for not finishing or for missing the criterion count in the learning curves."
        else:
            yield "None was excluded."
    else:
        yield "The data hold no person who took this study in eyetoeye."
    if imported := of("imported"):
        excluded = sum(each.exclusion is not None for each in imported)
        yield (
            f"The trials of {counted(len(imported), 'person', 'people')} ({excluded:,} excluded) were collected "
            "elsewhere and imported; their procedure is not recorded here."
        )
        if people:
            yield "Their trials of this study's stimulus set, if any, were analysed together with the others'."
    if simulated := of("simulated"):
        yield f"The data also hold {counted(len(simulated), 'simulated participant')}, never counted as people."


def _withdrawals(connection: sa.Connection, study: Study) -> Iterator[str]:
    gone = departures.c.study_id == study.id, departures.c.outcome.in_(("withdrew", "deleted"))
    if count := connection.scalar(sa.select(sa.func.count()).where(*gone)):
        people = counted(count, "person", "people")
        yield f"The data of a further {people} were deleted, by them or by the experimenter."


def _stimuli(connection: sa.Connection, study: Study) -> Iterator[str]:
    section, stored = study.definition.stimuli, stored_stimuli(connection, study.id)
    test = Counter((each.category, each.condition) for each in stored if each.phase == "test")
    trained = next((each.condition for each in stored if each.phase == "training"), "")
    if section.set == OWN_IMAGES:
        how = f"padded with {section.background}" if section.fit == "pad" else "cropped"
        yield f"Images were converted to sRGB, {how} to a square and scaled to {section.size_px} px."
        if section.test_share:
            share = f"{section.test_share:.0%} of the {trained} pictures, to the nearest picture,"
            yield f"In each category, {share} were held out from training."
    else:
        size = f", {section.size_px} px" if section.size_px else ""
        yield f"Images were generated from the {section.set} set (variant {study.variant}{size}, seed {section.seed})."
    learned = f"learned in the condition {trained}" if trained else "learned afresh in each condition"
    yield f"The categories were {listed(study.categories)}, {learned}."
    cells = (test[category, condition] for category in study.categories for condition in study.conditions)
    tested = "all observers tested in eyetoeye" if study.procedure.has_test else "trained networks"
    yield (
        f"For {tested} there was one test set of {counted(test.total(), 'image')}, identical pixel for "
        f"pixel: {span(cells)} of each category in {counted(len(study.conditions), 'condition')} "
        f"({', '.join(study.conditions)})."
    )


def _procedure(connection: sa.Connection, study: Study) -> Iterator[str]:
    protocol, payment, phases = study.definition.protocol, study.definition.payment, study.procedure.phases
    is_timed = study.procedure.exposure_ms is not None
    if is_timed:
        yield (
            f"Each trial showed {study.procedure.task.describe(phases[0].pace)} at {protocol.image_height:.0%} of the "
            f"screen's height on {protocol.background}, then {len(study.categories)} response buttons"
            f"{', whose order was counterbalanced' if protocol.counterbalance else ''}."
        )
    for phase in phases:
        yield from phase.methods()
    if is_timed:
        yield from _measured_exposures(connection, study)
    if payment.max_bonus_pence:
        yield f"Test accuracy could earn a bonus of up to {payment.max_bonus_pence / 100:.2f} {payment.currency}."


def _measured_exposures(connection: sa.Connection, study: Study) -> Iterator[str]:
    tolerance_ms = study.definition.exclusions.exposure_tolerance_ms
    close = sa.func.abs(trials.c.exposure_ms - study.procedure.exposure_ms) <= tolerance_ms
    query = sa.select(
        sa.func.count(trials.c.exposure_ms), sa.func.avg(trials.c.exposure_ms), sa.func.count().filter(close)
    )
    query = query.join(observers).where(
        observers.c.study_id == study.id, observers.c.source == "collected", observers.c.exclusion.is_(None)
    )
    measured, mean_ms, within = connection.execute(query).one()
    if measured:
        yield (
            f"By the browsers' frame timestamps, the analysed participants' exposures averaged {mean_ms:.1f} ms, and "
            f"{within / measured:.1%} were within {tolerance_ms} ms of the target."
        )


def _networks(study: Study, groups: list[list[Run]], everyone: Sequence[_Observer]) -> Iterator[str]:
    offers_none_of_these = study.procedure.test_choices != study.categories
    for runs in groups:
        yield from _network(runs, offers_none_of_these)
    if groups and not offers_none_of_these:
        yield "Networks chose among the same categories as people."
    if imported := sorted({each.group for each in everyone if each.kind == "network" and each.source != "trained"}):
        yield f"The answers of {listed(imported)} were imported; how they were obtained is not recorded here."


def _network(runs: list[Run], offers_none_of_these: bool) -> Iterator[str]:
    """Describe the runs that share a label."""
    label, plan, records = runs[0]["label"], plan_from(runs[0]["plan"], STORED), [run["record"] for run in runs]
    if plan.weights == "scratch" or "weights" in records[0]:
        start = "random weights" if plan.weights == "scratch" else f"the weights of {records[0]['weights']['source']}"
        subject = "started" if label == plan.network else f"was {plan.network}, started"
        yield f'The network "{label}" {subject} from {start}.'
    else:
        yield f'The network "{label}" was {plan.network}.'
    if plan.condition:
        yield f"A separate one learned each of {listed(dict.fromkeys(run['plan']['condition'] for run in runs))}."
    if plan.invert:
        yield "Its images were inverted, white for black."
    used = dict.fromkeys(run["seed"] for run in runs)
    yield from plan.observer.methods(plan, records, f"{'seeds' if len(used) > 1 else 'seed'} {listed(used)}")
    if offers_none_of_these:
        yield from plan.observer.rejection_methods(label, records)
    software = {
        f"PyTorch {each['versions']['torch']} in {each['precision']} on {each['device_name']}"
        for each in records
        if "device_name" in each
    }
    if software:
        yield f"It ran with {listed(sorted(software))}."


def _analysis(study: Study) -> Iterator[str]:
    analysis = study.definition.analysis
    yield (
        "Accuracy is on the shared test images, and a missing answer counts as wrong. Its 95% intervals are over "
        "participants, seeds or learners, and no narrower than their pooled trials allow, or over images where there "
        "is one observer."
    )
    if not study.procedure.has_test:
        yield "The share who solved each problem has Wilson's 95% interval."
    if analysis.baseline:
        yield (
            f"In groups of two or more, conditions were compared with {analysis.baseline} by two-sided paired t-tests, "
            "uncorrected."
        )
    for contrast in analysis.contrasts:
        first, second = listed(contrast.conditions), listed(contrast.against)
        yield f'The contrast "{contrast.name}" is mean accuracy in {first} minus that in {second}.'
    yield (
        "Where stimuli are identified, error consistency is Cohen's kappa on which images two observers got right, "
        f"within each condition in which they had {MIN_SHARED_IMAGES} or more in common, with 95% intervals from a "
        "jackknife over the images."
    )
    yield f"The analysis was made with eyetoeye {version('eyetoeye')}."
