"""The study form. Its fields, labels and help come from the definition's schema, so the two cannot drift apart."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from typing import Any

from app.design.definition import OWN_IMAGES, Definition, Stimuli, from_fields
from app.design.options import OWNER, options_model
from app.design.tasks.catalogue import TASKS
from app.studies.measure_options import measure_options
from ml.registry import Option
from ml.stimuli.catalogue import STIMULUS_SETS

LABELS = "protocol.labels"
_UNITS = ("ms", "px", "pence")
_LONG_TEXT_CHARACTERS = 2000

# What is in each control, by the field's dotted path. Several checkboxes share one path.
Typed = Mapping[str, Sequence[str]]


@dataclass(frozen=True)
class Control:
    path: str
    help: str
    kind: str
    """One of text, long, number, flag, choice, names and labels."""
    options: tuple[str | int, ...] = ()
    optional: bool = False

    @property
    def label(self) -> str:
        *words, last = self.path.rpartition(".")[2].split("_")
        return " ".join([*words, f"({last})" if last in _UNITS else last]).capitalize()


@dataclass(frozen=True)
class Group:
    path: str
    help: str
    controls: list[Control] = field(default_factory=list)

    @property
    def title(self) -> str:
        return self.path.rpartition(".")[2].capitalize() or "Study"


def form_groups(definition: Definition) -> list[Group]:
    """Give the groups of controls, with the options that this study's stimulus set, its task and the measures offer."""
    stimuli, protocol = definition.stimuli, definition.protocol
    offered = {
        "stimuli": stimuli.options_by_entry().get(stimuli.set, ()),
        "protocol": protocol.options_by_entry().get(protocol.task, ()),
        "analysis": measure_options(),
    }
    return [
        replace(group, controls=[*group.controls, *_option_controls(group.path, offered.get(group.path, ()))])
        for group in _common_groups()
    ]


@cache
def _option_controls(section: str, options: tuple[Option, ...]) -> list[Control]:
    fields = options_model(options).model_json_schema()["properties"]
    return [control for name, about in fields.items() if (control := _control(f"{section}.{name}", about))]


@cache
def _common_groups() -> list[Group]:
    """Lists of tables, such as networks and contrasts, have no controls. They are edited as TOML.

    Nor has the name, which is in the study's links.
    """
    schema = Definition.model_json_schema()

    def groups(model: dict[str, Any], group: Group) -> Iterator[Group]:
        yield group
        for name, about in model["properties"].items():
            path = f"{group.path}.{name}".removeprefix(".")
            if "$ref" in about:
                inner = schema["$defs"][about["$ref"].rpartition("/")[2]]
                yield from groups(inner, Group(path, about.get("description", "")))
            elif path != "name" and OWNER not in about and (control := _control(path, about)):
                group.controls.append(control)

    return list(groups(schema, Group("", "")))


def _control(path: str, about: dict[str, Any]) -> Control | None:
    value = about.get("anyOf", [about])[0]
    kinds = {"integer": "number", "number": "number", "boolean": "flag", "string": "text"}
    if path == "protocol.task":
        return Control(path, about["description"], "choice", tuple(TASKS)) if len(TASKS) > 1 else None
    if path == LABELS:
        kind = "labels"
    elif path in ("stimuli.categories", "stimuli.conditions"):
        kind = "names"
    elif value.get("type") == "boolean" and "anyOf" in about:
        # A checkbox could not tell "no" from "the default".
        return Control(path, about.get("description", ""), "choice", (True, False), optional=True)
    elif "enum" in value:
        kind = "choice"
    elif value.get("maxLength", 0) >= _LONG_TEXT_CHARACTERS:
        kind = "long"
    elif not (kind := kinds.get(value.get("type"), "")):
        return None
    return Control(path, about.get("description", ""), kind, tuple(value.get("enum", ())), "anyOf" in about)


def _controls(definition: Definition) -> Iterator[Control]:
    return (control for group in form_groups(definition) for control in group.controls)


def unused_paths(section: Stimuli) -> set[str]:
    """The settings that mean nothing for these stimuli, or that only a new upload can change."""
    used = {"categories", "conditions"}
    if section.set in STIMULUS_SETS:
        used |= {"seed", "size_px"}
    elif section.set == OWN_IMAGES:
        used |= {"seed", "test_share"} if section.test_share else {"seed"}
    return {f"stimuli.{name}" for name in Stimuli.model_fields.keys() - used}


def _place_of(control: Control, fields: dict[str, Any]) -> tuple[dict[str, Any], str]:
    """Give the section that holds a control's value, and its key there."""
    *parents, key = control.path.split(".")
    for parent in parents:
        fields = fields[parent]
    return fields, key


def typed_from(definition: Definition) -> Typed:
    fields = definition.model_dump(mode="json")
    typed = {f"{LABELS}.{category}": [label] for category, label in definition.protocol.labels.items()}
    for control in _controls(definition):
        section, key = _place_of(control, fields)
        value = section.get(key)
        if control.kind == "names":
            typed[control.path] = section[key]
        elif control.kind != "labels":
            typed[control.path] = ["" if value is None else str(value)]
    return typed


def with_typed(base: Definition, typed: Typed) -> Definition:
    """The definition with the form's values in it. An emptied control means the default; all else is kept."""
    fields = base.model_dump(mode="json")
    for control in _controls(base):
        if control.path not in typed or control.kind == "labels":
            continue
        section, key = _place_of(control, fields)
        # Browsers send line ends as CRLF. A ticked checkbox follows a hidden control that stands for no tick.
        texts = [text.replace("\r\n", "\n").strip() for text in typed[control.path]]
        if control.kind == "names":
            section[key] = [name for text in texts for name in text.split("\n") if name.strip()]
        elif texts and texts[-1]:
            section[key] = {str(option): option for option in control.options}.get(texts[-1], texts[-1])
        else:
            section.pop(key, None)
    labels = fields["protocol"]["labels"] | {
        path.removeprefix(f"{LABELS}."): texts[-1] for path, texts in typed.items() if path.startswith(f"{LABELS}.")
    }
    chosen = fields["stimuli"]["categories"] or labels
    fields["protocol"]["labels"] = {name: label for name, label in labels.items() if label.strip() and name in chosen}
    return from_fields(fields)


def problems_by_path(definition: Definition, message: str) -> dict[str, str]:
    """A refusal's lines, by the control or group that each names."""
    paths = [each.path for each in form_groups(definition)] + [each.path for each in _controls(definition)]
    paths.sort(key=len, reverse=True)
    found: dict[str, str] = {}
    for line in message.splitlines():
        if path := next((path for path in paths if path and line.startswith((f"{path}:", f"{path}.", f"{path}["))), ""):
            found.setdefault(path, line.removeprefix(f"{path}: "))
    return found
