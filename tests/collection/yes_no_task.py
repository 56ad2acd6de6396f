"""A task as another package would write it, with choices and screens that no built-in study has."""

from dataclasses import dataclass

from app.design.items import Item, Screen
from app.design.tasks.task import TaskKind
from ml.registry import Option


@dataclass
class YesNo:
    target: str

    def items(self, stimuli, choices):
        return [Item(each, ("no", "yes"), "yes" if each.category == self.target else "no") for each in stimuli]

    def screens(self, item, pace):
        return [Screen(50), Screen(50, cross=True), Screen(50, image=True), Screen(100), Screen(None, cross=True)]

    def describe(self, pace):
        return "a flash"


YES_NO = TaskKind("yes-no", YesNo, (Option("target", str, "The category to look out for."),))
