"""What a network is asked to do in a study: its training recipe, and how it meets the stimuli."""

from dataclasses import fields
from pathlib import PurePath
from typing import Any, Literal

from pydantic import Field, TypeAdapter, ValidationError
from pydantic.dataclasses import dataclass

from app.design.section import CONFIG, Name
from app.errors import field_problems
from ml.errors import RefusedError
from ml.recipe import Recipe

# Analysis tells people from networks by these group names.
RESERVED_LABELS = ("humans", "simulated", "previews")
# Added to a label for the answers that a network gives without "none of these".
FORCED_CHOICE = ", forced choice"

Task = Literal["train", "matched", "participant"]


@dataclass(frozen=True, config=CONFIG)
class NetworkPlan(Recipe):
    # "train" follows the recipe. The other two learn a read-out one trial at a time: "matched" from each participant's
    # own sequence, "participant" by taking the protocol itself.
    task: Task = "train"
    # The name that its seeds share in results.
    label: Name | None = None
    # Seeds `seed`, `seed + 1` and so on: one run each.
    seed: int = Field(default=0, ge=0, lt=2**30)
    seeds: int = Field(default=1, ge=1, le=100)
    # Train on all of the set's categories. The network still chooses among those that people learn.
    all_categories: bool = False
    # Further held-out images of each category in each condition, beside those that people see.
    extended_images_per_cell: int = Field(default=20, ge=0, le=10_000)
    # Where a study's conditions are separate problems, as in SVRT: the one to learn. By default each, one run apiece.
    condition: Name | None = None

    def __post_init__(self) -> None:
        try:
            super().__post_init__()
        except RefusedError as error:
            # As a ValueError, pydantic adds where in the study file this is.
            raise ValueError(str(error)) from None
        if self.task == "matched" and self.seeds > 1:
            raise ValueError("seeds must be 1 for a matched learner: the participants decide what it sees.")
        if self.default_label.casefold() in RESERVED_LABELS or (self.label or "").casefold() in RESERVED_LABELS:
            raise ValueError(f"label cannot be any of {', '.join(RESERVED_LABELS)}.")
        if (self.label or "").endswith(FORCED_CHOICE):
            raise ValueError(f"label cannot end in {FORCED_CHOICE!r}, which results add themselves.")

    @property
    def recipe(self) -> Recipe:
        return Recipe(**{field.name: getattr(self, field.name) for field in fields(Recipe)})

    @property
    def needs_this_host(self) -> bool:
        return bool(self.factory or self.weights_file)

    @property
    def default_label(self) -> str:
        traits = {
            PurePath(self.weights).stem.replace("|", " "): self.weights != "pretrained",
            "read-out": self.mode == "read-out" and self.task == "train",
            "all categories": self.all_categories and self.task == "train",
            "matched": self.task == "matched",
            "as participant": self.task == "participant",
        }
        shown = ", ".join(trait for trait, applies in traits.items() if applies)
        return f"{self.network} ({shown})" if shown else self.network


_PLAN = TypeAdapter(NetworkPlan)


def plan_from(values: dict[str, Any]) -> NetworkPlan:
    try:
        return _PLAN.validate_python(values)
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error))) from None
