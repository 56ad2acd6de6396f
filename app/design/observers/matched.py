"""One learner for each participant, given that person's own trials in their order, however well it is doing."""

from collections.abc import Sequence

from app.design.observers.lab import Lab, Record
from app.design.observers.learner import Learner, LearnerKind, learning_sentence
from app.design.observers.observations import Observation
from app.design.observers.observer import BACKBONE_SETTINGS
from app.design.procedure import Procedure
from app.phrases import counted
from ml.errors import RefusedError
lazy from app.design.network_plan import NetworkPlan


class Matched(LearnerKind):
    name = "matched"
    title = "From each participant's trials"
    # It has no `seeds`, since the participants decide what it sees.
    settings = BACKBONE_SETTINGS
    follows_people = True
    accuracy_note = "The mean of this run's learners. Those of excluded participants are left out, as in Results."

    def answer(self, lab: Lab) -> list[Observation]:
        if not (people := lab.unmatched_people()):
            raise RefusedError("There is nobody to match: no further participant has come to the end of the study.")
        learner, observations = Learner(lab), []
        on_done = lab.progress(len(people))
        for done, person in enumerate(people, 1):
            learner.start_afresh(person.id)
            trials = [learner.respond(theirs.item, theirs.phase, theirs.block) for theirs in lab.trials_of(person)]
            # Someone who has withdrawn since the run began has no trials left.
            for each in learner.observations(trials) if trials else []:
                if not (each.response_rule == "forced choice" and person.has_forced_choice):
                    observations.append(each._replace(person=person))
            on_done(done)
        lab.record["outcome"] = f"Replayed {counted(len(people), 'participant')}"
        return observations

    def check(self, procedure: Procedure) -> None:
        if any(phase.streak_to_end_block for phase in procedure.phases):
            raise RefusedError(
                "task: A participant's problem ends with their streak, which would cut a matched learner short. "
                'Use task = "participant".'
            )

    def methods(self, plan: NetworkPlan, records: Sequence[Record], seeds: str) -> list[str]:
        return [learning_sentence("it was given each participant's own training and test trials, in their order")]
