"""A learner that takes the protocol as a person does, so that its own answers decide how long it trains."""

from collections.abc import Sequence

from app.design.course import Course, Place, Progress
from app.design.observers.lab import Lab, Record
from app.design.observers.learner import Learner, LearnerKind, learning_sentence
from app.design.observers.observations import Observation, Trial
from app.design.observers.observer import BACKBONE_SETTINGS
lazy from app.design.network_plan import NetworkPlan


class AsParticipant(LearnerKind):
    name = "participant"
    title = "By taking the protocol itself"
    settings = ("seeds", *BACKBONE_SETTINGS)

    def answer(self, lab: Lab) -> list[Observation]:
        learner, course, progress = Learner(lab), Course(lab.arm, lab.plan.seed), Progress()
        trials: list[Trial] = []

        def respond(place: Place) -> str:
            if place.phase.has_new_rule_each_block and not place.done:
                learner.start_afresh(lab.plan.seed + place.block)
            trials.append(learner.respond(place.item, place.phase.name, place.block))
            return trials[-1].response

        while not progress.outcome:
            *_, (_, _, progress) = course.take_block(respond, progress)
        if progress.outcome == "criterion":
            lab.record["outcome"] = "Missed the criterion"
            return [each._replace(exclusion="criterion") for each in learner.observations(trials)]
        lab.record["outcome"] = "Met the criterion" if lab.procedure.has_test else "Took each problem"
        return learner.observations(trials)

    def traits(self, plan: NetworkPlan) -> list[str]:
        return ["as participant"]

    def methods(self, plan: NetworkPlan, records: Sequence[Record], seeds: str) -> list[str]:
        return [learning_sentence(f"it took the participants' protocol ({seeds})")]
