"""What a study file says about its analysis, in the terms of `app.analysis`."""

from app.analysis import intervals
from app.analysis.estimate import Estimate
from app.analysis.plan import Contrast, Criterion, Plan, StreakCriterion
from app.design.definition import NO_IMAGES, Definition

# Names in study files and trial files cannot hold a control character, so no observer has this one.
PUBLISHED = "\tpublished"


def planned_analysis(definition: Definition) -> Plan:
    analysis, training = definition.analysis, definition.protocol.training
    criterion = (
        StreakCriterion(streak.correct, streak.max_images)
        if (streak := definition.protocol.streak)
        else Criterion(training.criterion, training.block_trials, training.max_blocks)
    )
    return Plan(
        analysis.baseline,
        tuple(Contrast(each.name, each.conditions, each.against) for each in analysis.contrasts),
        # A study of imported trials alone has a protocol that nobody took.
        criterion if definition.stimuli.set != NO_IMAGES else None,
        frozendict({name: tuple(each) if isinstance(each, list) else each for name, each in analysis.options.items()}),
    )


def published_estimates(definition: Definition) -> list[Estimate]:
    """Give the study's published means. A contrast gets no interval, which would need the conditions' correlation."""
    reference = definition.analysis.reference
    if reference is None:
        return []
    found = []
    for condition, accuracy in reference.accuracy.items():
        # People who all scored alike give an SD of 0, and without their trials nothing bounds the doubt.
        if reference.participants and reference.sd.get(condition):
            interval = intervals.student(accuracy, reference.sd[condition], reference.participants, "participants")
            found.append(interval.within(0, 1).estimate("accuracy", PUBLISHED, None, condition))
        else:
            found.append(Estimate("accuracy", PUBLISHED, None, condition, accuracy))
    for contrast in planned_analysis(definition).contrasts:
        if contrast.weights().keys() <= reference.accuracy.keys():
            value = sum(weight * reference.accuracy[str(name)] for name, weight in contrast.weights().items())
            found.append(Estimate("contrast", PUBLISHED, value=value, contrast=contrast.name))
    return found
