"""A network's answers, stored as observers and trials like anyone else's."""

from dataclasses import dataclass
from typing import Any

from app.design.items import NONE_OF_THESE, Stimulus
from app.design.network_plan import FORCED_CHOICE
from app.runs.queue import Run, condition_suffix
from app.studies.study import Study

Trial = dict[str, Any]


@dataclass(frozen=True)
class Observation:
    name: str
    trials: list[Trial]
    matched_to_id: int | None = None
    exclusion: str | None = None
    # By default, the run's label.
    group: str | None = None
    can_reject: bool = False


def trial(
    stimulus: Stimulus,
    response: str,
    *,
    block: int | None = None,
    confidence: float | None = None,
    extended: bool = False,
) -> Trial:
    return {
        "phase": stimulus.phase,
        "block": block,
        "test_set": ("extended" if extended else "shared") if stimulus.phase == "test" else None,
        "stimulus": stimulus.hash,
        "category": stimulus.category,
        "condition": stimulus.condition,
        "expected": stimulus.expected,
        "response": response,
        "correct": response == stimulus.expected,
        "confidence": confidence,
    }


def trained_observations(study: Study, run: Run, forced: list[Trial], threshold: float | None) -> list[Observation]:
    """Where people can say "none of these", a network is two observers: one that can too, and its forced choice."""
    if not study.definition.protocol.test.reject:
        return [Observation(f"{run.label} seed {run.seed}{condition_suffix(run.plan)}", forced)]
    group = run.label + FORCED_CHOICE
    found = [Observation(f"{group} seed {run.seed}", forced, group=group)]
    if threshold is not None:
        answers = [rejected(each) if each["confidence"] < threshold else each for each in forced]
        found.append(Observation(f"{run.label} seed {run.seed}", answers, can_reject=True))
    return found


def rejected(forced: Trial) -> Trial:
    """Return the same trial, answered with "none of these"."""
    return forced | {"response": NONE_OF_THESE, "correct": forced["expected"] == NONE_OF_THESE}
