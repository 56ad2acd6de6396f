"""What the networks share that learn as people do: a frozen backbone, and a read-out learned one trial at a time."""

from collections.abc import Sequence

from app.design.items import Item
from app.design.observers.lab import Lab, Record
from app.design.observers.observations import (
    Observation,
    Trial,
    check_choices,
    describe_threshold,
    forced_choice,
    offers_none_of_these,
    with_threshold,
)
from app.design.observers.observer import TRAINING_SETTINGS, ObserverKind
from ml.observers.online import RIDGE, OnlineReadout
lazy from app.design.network_plan import NetworkPlan


class LearnerKind(ObserverKind):
    tolerated = TRAINING_SETTINGS

    def recipe(self, plan: NetworkPlan, record: Record) -> str:
        return "A frozen backbone, with a read-out learned one trial at a time"

    def rejection_methods(self, label: str, records: Sequence[Record]) -> list[str]:
        rule = (
            "its best category's score was lower than for 95% of its own training images, each scored by a read-out "
            "fitted without that image"
        )
        return [describe_threshold(label, rule if any(each.get("rejects") for each in records) else None)]


def learning_sentence(experience: str) -> str:
    return (
        f"Its backbone was frozen, and {experience}, while a linear read-out learned from the feedback "
        "one trial at a time."
    )


class Learner:
    """The backbone's features, and one read-out at a time. `start_afresh` makes the next."""

    def __init__(self, lab: Lab) -> None:
        self.categories = lab.procedure.categories
        items = [item for part in lab.arm for item in part.items]
        check_choices(items, self.categories)
        self.can_reject = offers_none_of_these(items, self.categories)
        self.features = lab.features()
        lab.record |= {"seed": lab.plan.seed, "ridge": RIDGE, "rejects": self.can_reject}
        self.start_afresh(lab.plan.seed)

    def start_afresh(self, seed: int) -> None:
        """Forget all that was learned. The seed sets the guess that comes before any feedback."""
        self.readout = OnlineReadout(self.categories, seed)

    def respond(self, item: Item, phase: str, block: int | None) -> Trial:
        """Answer an item, and then learn from its feedback if it is one of training."""
        seen = self.features[item.stimulus.hash]
        response = self.readout.trial(seen, item.expected) if phase == "training" else self.readout.answer(seen)
        return Trial(item, response, phase, block)

    def observations(self, trials: list[Trial]) -> list[Observation]:
        """Make two observers where people can say "none of these": its forced choice, and one that can say it too."""
        if not self.can_reject:
            return [Observation(trials)]
        threshold = self.readout.rejection_threshold()

        def is_unsure(trial: Trial) -> bool:
            return self.readout.confidence(self.features[trial.item.stimulus.hash]) < threshold

        return [forced_choice(trials), with_threshold(trials, is_unsure)]
