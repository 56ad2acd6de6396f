"""Arms of made-up stimuli, with no images behind them."""

from app.design.arm import compile_arm
from app.design.items import Stimulus
from app.design.procedure import Procedure


def stimuli(categories, training, test):
    return [
        Stimulus(phase, str(category), "base", str(category), f"{phase}-{category}-{index}")
        for phase, number in (("training", training), ("test", test))
        for category in range(categories)
        for index in range(number)
    ]


def arm_of(protocol, stored, cell=0):
    categories = tuple(dict.fromkeys(each.category for each in stored))
    conditions = tuple(dict.fromkeys(each.condition for each in stored))
    return compile_arm(Procedure(protocol, categories, conditions), stored, cell)
