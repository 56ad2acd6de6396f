"""What a network is asked to do in a study: its training recipe, and the kind of observer that it is."""

from collections.abc import Mapping
from dataclasses import field, fields
from pathlib import PurePath
from typing import Annotated, Any

from pydantic import ConfigDict, Field, TypeAdapter, ValidationError, ValidationInfo, model_serializer, model_validator
from pydantic.dataclasses import dataclass
from pydantic.json_schema import SkipJsonSchema

from app.design.observers.catalogue import OBSERVERS
from app.design.observers.observations import FORCED_CHOICE
from app.design.observers.observer import ObserverKind
from app.design.options import STORED, also_reporting, checked_options, options_model
from app.design.section import CONFIG, Name
from app.errors import field_problems
from ml.errors import RefusedError
from ml.recipe import Recipe

# Analysis tells people from networks by these group names.
RESERVED_LABELS = ("humans", "simulated", "previews")

# The fields that apply to every observer, and those that are not keys of a study file.
_COMMON = ("task", "network", "label", "seed")
_INTERNAL = ("options", "sweep")


def _list_observers(schema: dict[str, Any]) -> None:
    schema["properties"]["task"]["enum"] = list(OBSERVERS)
    for observer in OBSERVERS.values():
        schema["properties"] |= options_model(observer.options).model_json_schema()["properties"]


@dataclass(frozen=True, config=CONFIG | ConfigDict(json_schema_extra=_list_observers))
class NetworkPlan(Recipe):
    # The name of an entry of `OBSERVERS`.
    task: Annotated[str, Field(max_length=40)] = OBSERVERS.built_in[0].name
    # The name that its seeds share in results.
    label: Name | None = None
    # Seeds `seed`, `seed + 1` and so on: one run each.
    seed: Annotated[int, Field(ge=0, lt=2**30)] = 0
    seeds: Annotated[int, Field(ge=1, le=100)] = 1
    # Train on all of the set's categories. The network still chooses among those that people learn.
    all_categories: bool = False
    # Further held-out images of each category in each condition, beside those that people see.
    extended_images_per_cell: Annotated[int, Field(ge=0, le=10_000)] = 20
    # Where a study's conditions are separate problems: the one to learn. By default each, one run apiece.
    condition: Name | None = None
    # The observer's own options that were given a value. A study file has them beside the fields above.
    options: SkipJsonSchema[dict[str, Any]] = field(default_factory=dict, hash=False)
    # For one size of a sweep, the label that the sizes share.
    sweep: SkipJsonSchema[str | None] = field(default=None, compare=False)

    @model_validator(mode="before")
    @classmethod
    def gather_options(cls, given: object, info: ValidationInfo) -> object:
        """Check the observer's own options, and put them in one field."""
        if not isinstance(given, dict):
            return given
        own = {name: value for name, value in given.items() if name in cls._keys()}
        options = {name: value for name, value in given.items() if name not in own}
        observer = OBSERVERS.get(str(given.get("task", cls.task)))
        if observer and info.context != STORED:
            if taken := [each.name for each in observer.options if each.name in (*cls._keys(), *_INTERNAL)]:
                raise ValueError(f"{observer.name} has an option called {taken[0]!r}, and that name is taken")
            with also_reporting(lambda: _PLAN.validate_python(own)):
                options = checked_options(observer.options, options)
        return own | {"options": {name: value for name, value in options.items() if value is not None}}

    # With a return type, the API's description of a plan would be that type in place of the fields.
    @model_serializer(mode="wrap")
    def spread_options(self, serialise):  # type: ignore[no-untyped-def]
        return {name: value for name, value in serialise(self).items() if name not in _INTERNAL} | self.options

    @classmethod
    def _keys(cls) -> list[str]:
        return [each.name for each in fields(cls) if each.name not in _INTERNAL]

    def __post_init__(self) -> None:
        try:
            super().__post_init__()
        except RefusedError as error:
            # As a ValueError, pydantic adds where in the study file this is.
            raise ValueError(str(error)) from None
        allowed = (*_COMMON, *self.observer.settings, *self.observer.tolerated)
        for name in self._keys() if self.task in OBSERVERS else ():
            if name not in allowed and getattr(self, name) != getattr(NetworkPlan, name):
                raise ValueError(f'{name} does not apply to task = "{self.task}"')
        if self.default_label.casefold() in RESERVED_LABELS or (self.label or "").casefold() in RESERVED_LABELS:
            raise ValueError(f"label cannot be any of {', '.join(RESERVED_LABELS)}.")
        if (self.label or "").endswith(FORCED_CHOICE):
            raise ValueError(f"label cannot end in {FORCED_CHOICE!r}, which results add themselves.")

    @property
    def observer(self) -> ObserverKind:
        return OBSERVERS.get(self.task) or ObserverKind()

    def check_installed(self, where: str = "task") -> None:
        """Refuse a new plan that names no known observer. A stored one may, if a package was uninstalled."""
        if self.task not in OBSERVERS:
            known = ", ".join(OBSERVERS)
            raise RefusedError(f"{where}: There is no observer called {self.task!r}. Choose from {known}")

    def as_fields(self) -> dict[str, Any]:
        """Give the plan as a run stores it, and as `plan_from` reads it."""
        return {name: getattr(self, name) for name in self._keys()} | self.options

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{each.name: getattr(self, each.name) for each in fields(Recipe)})

    @property
    def needs_this_host(self) -> bool:
        return bool(self.factory or self.weights_file)

    @property
    def default_label(self) -> str:
        weights = [] if self.weights == "pretrained" else [PurePath(self.weights).stem.replace("|", " ")]
        shown = ", ".join([*weights, *self.observer.traits(self)])
        return f"{self.network} ({shown})" if shown else self.network


_PLAN = TypeAdapter(NetworkPlan)


def plan_from(values: Mapping[str, object], context: str | None = None) -> NetworkPlan:
    try:
        return _PLAN.validate_python(dict(values), context=context)
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error))) from None
