"""What the REST API sends."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field, create_model

from app.design.definition import Definition
from app.design.network_plan import NetworkPlan
from app.store.trials import FIELDS
from app.studies.study import Status
from ml.convergence import Check

Kind = Literal["human", "network"]
Source = Literal["collected", "trained", "simulated", "preview", "imported"]
RunStatus = Literal["queued", "running", "done", "failed", "cancelled"]


class Record(BaseModel):
    model_config = ConfigDict(use_attribute_docstrings=True)


class Problem(Record):
    detail: str
    """The cause, in words."""


class Study(Record):
    id: int
    name: str
    version: int
    ref: str
    """What to give as `study`: the name for the latest version, `name@1` for an earlier one."""
    status: Status
    definition: Definition
    """The study file, with its defaults filled in."""


class StatusChange(Record, extra="forbid"):
    status: Status


class Observer(Record):
    id: int
    study: str
    study_version: int
    name: str
    """Never a recruiter's id."""
    group: str
    """humans, simulated, previews, or the label that a network's seeds share."""
    kind: Kind
    source: Source
    exclusion: str | None
    """Why analysis leaves this observer out by default. Null if it does not."""
    run_id: int | None
    matched_to_id: int | None
    """For a matched learner, the participant whose trials it replayed."""
    trials: int
    created_at: datetime
    seed: int | None = Field(description=FIELDS["seed"].meaning)
    problem: str | None = Field(description=FIELDS["problem"].meaning)
    response_rule: str | None = Field(description=FIELDS["response_rule"].meaning)


class Run(Record):
    id: int
    study: str
    study_version: int
    label: str
    seed: int
    status: RunStatus
    plan: NetworkPlan
    progress: dict[str, Any]
    """While it runs: `stage`, `step` and `seconds_left`, each once it is known."""
    checks: list[Check]
    """The learning curve in the training condition, on held-out images unless `validation_held_out` is false."""
    record: dict[str, Any]
    """The weights, device, library versions and why training stopped."""
    error: str | None
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None


_trial_fields: dict[str, Any] = {
    name: (
        field.type | None if getattr(field.column, "nullable", False) else field.type,
        Field(description=field.meaning),
    )
    for name, field in FIELDS.items()
}
Trial = create_model("Trial", **_trial_fields)
