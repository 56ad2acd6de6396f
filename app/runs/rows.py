"""The rows of the tables `runs`, `evaluations` and `workers`, whose comments say what each column means."""

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, Literal, TypedDict

from app.design.network_plan import NetworkPlan, plan_from
from app.design.observers.lab import Record
from app.design.options import STORED

type Status = Literal["queued", "running", "done", "failed", "cancelled"]


class Shown(TypedDict, total=False):
    """What the dashboard shows of work that is under way."""

    stage: str
    share: float | None
    seconds_left: float | None
    seconds_at_most: float | None
    step: int
    started_from_step: int
    batches: list[list[float]]
    """The step, loss and accuracy of a sample of the training batches."""


@dataclass(frozen=True)
class _Work:
    id: int
    plan: dict[str, Any]
    status: Status
    key: str
    worker_id: str | None
    deaths: int
    progress: Shown
    error: str | None
    started_at: datetime | None
    finished_at: datetime | None


@dataclass(frozen=True)
class Run(_Work):
    study_id: int
    label: str
    seed: int
    sweep: str | None
    checks: list[dict[str, float]]
    record: Record
    created_at: datetime

    @cached_property
    def network_plan(self) -> NetworkPlan:
        """The checked plan, with the defaults of any fields that were added since it was stored."""
        return plan_from(self.plan, STORED)


@dataclass(frozen=True)
class Evaluation(_Work):
    run_id: int
    result: dict[str, Any]


@dataclass(frozen=True)
class Worker:
    id: str
    host: str
    device: str
    heartbeat_s: float
