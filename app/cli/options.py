"""`eyetoeye study options`: what the registries hold. docs/study-file.md shows its output."""

import json
from collections.abc import Iterator

from ml.registry import Option
lazy from app.analysis.measures import MEASURES, all_metrics
lazy from app.design.observers.catalogue import OBSERVERS
lazy from app.design.options import choices_of, options_model
lazy from app.design.tasks.catalogue import TASKS
lazy from ml.stimuli.catalogue import STIMULUS_SETS

KINDS_OF_VALUE = {"integer": "whole number", "string": "text", "boolean": "`true`, `false`", "array": "list"}


def options() -> None:
    """List the stimulus sets, tasks, observers and measures, with the options of each, as a Markdown table."""
    print("| Section | Belongs to | Key | Values | Meaning |\n|---|---|---|---|---|")
    for section, owner, own in _entries():
        for option in own:
            print(f"| `[{section}]` | {owner} | `{option.name}` | {_values(option)} | {option.help} |")
        if not own:
            print(f"| `[{section}]` | {owner} | | | No options. |")


def check_packages() -> None:
    """Load all that installed packages add, so that a broken one stops a server at its start."""
    list(_entries())
    all_metrics()


def _entries() -> Iterator[tuple[str, str, tuple[Option, ...]]]:
    for name, own in {each.family or each.name: each.options for each in STIMULUS_SETS.values()}.items():
        yield "stimuli", f"set {name}", own
    for task in TASKS.values():
        yield "protocol", f"task {task.name}", task.options
    for observer in OBSERVERS.values():
        yield "[networks]", f"observer {observer.name}", observer.options
    for measure in MEASURES.values():
        yield "analysis", f"measure {measure.name}", measure.options


def _values(option: Option) -> str:
    if choices := choices_of(option):
        return ", ".join(f"`{json.dumps(choice)}`" for choice in choices)
    schema = options_model((option,)).model_json_schema()["properties"][option.name]
    kind: str = schema["anyOf"][0].get("type", "table")
    return KINDS_OF_VALUE.get(kind, kind)
