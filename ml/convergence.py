"""When training stops. This needs no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

StopReason = Literal["converged", "no improvement", "epochs"]

CHECK_EVERY_STEPS = 25
CONVERGED_ACCURACY = 0.99
CONVERGED_LOSS = 0.05
PATIENCE_CHECKS = 20


@dataclass(frozen=True)
class Check:
    """A point on the learning curve. The training figures are means over the steps since the last check."""

    step: int
    images_seen: int
    training_loss: float
    training_accuracy: float
    validation_loss: float
    validation_accuracy: float


def stop_reason(checks: Sequence[Check], total_steps: int, stop_at_convergence: bool) -> StopReason | None:
    """Say why training should end after these checks, or return None if it should go on."""
    if not checks:
        return None
    latest = checks[-1]
    if stop_at_convergence:
        if latest.validation_accuracy >= CONVERGED_ACCURACY and latest.validation_loss < CONVERGED_LOSS:
            return "converged"
        best = min(range(len(checks)), key=lambda index: checks[index].validation_loss)
        checks_since_best = len(checks) - 1 - best
        if checks_since_best >= PATIENCE_CHECKS:
            return "no improvement"
    return "epochs" if latest.step >= total_steps else None
