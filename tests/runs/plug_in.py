"""An observer and a task, as another package would write them."""

from app.design.items import Item
from app.design.observers.observations import Observation, Trial
from app.design.observers.observer import ObserverKind
from app.design.tasks.categorise import Categorise
from app.design.tasks.task import TaskKind
from ml.registry import Option


class Constant(ObserverKind):
    name = "constant"
    title = "It always presses one button"
    options = (Option("button", int, "Which button to press, from 0."), Option("say", str, "What to say instead."))

    def answer(self, lab):
        button, said = lab.plan.options.get("button", 0), lab.plan.options.get("say")
        return [Observation([Trial(item, said or item.choices[button]) for item in lab.test_items])]


class Detect(Categorise):
    def items(self, stimuli, choices):
        return [Item(each, ("yes", "no"), "yes" if each.category == "1" else "no") for each in stimuli]


CONSTANT, DETECT = Constant(), TaskKind("detect", Detect)
