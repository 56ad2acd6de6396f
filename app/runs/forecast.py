"""How far training has got, and how long it is likely to go on."""

import math
import time
from collections.abc import Sequence

from app.runs.rows import Shown
from ml.convergence import CHECK_EVERY_STEPS, CONVERGED_LOSS, Check
from ml.training import Progress

MAX_CURVE_POINTS = 300


def likely_last_step(checks: Sequence[Check], step: int) -> int | None:
    """Guess, for display only, where the held-out loss will converge if it keeps falling by the same factor."""
    recent = checks[-4:]
    if len(recent) < 2 or not 0 < recent[-1].validation_loss < recent[0].validation_loss:
        return None
    first, last = recent[0], recent[-1]
    fall_per_step = math.log(first.validation_loss / last.validation_loss) / (last.step - first.step)
    reached = last.step + math.log(last.validation_loss / CONVERGED_LOSS) / fall_per_step
    return CHECK_EVERY_STEPS * math.ceil(max(reached, step, last.step + 1) / CHECK_EVERY_STEPS)


class Forecast:
    def __init__(self, first_step: int, stop_at_convergence: bool) -> None:
        self.first_step, self.stop_at_convergence = first_step, stop_at_convergence
        self.started_s = time.monotonic()

    def after(self, progress: Progress, shown: Shown) -> Shown:
        """Give the run's new `progress` fields, from what they were."""
        step_s = (time.monotonic() - self.started_s) / max(progress.step - self.first_step, 1)
        limit = progress.total_steps
        likely = likely_last_step(progress.checks, progress.step) if self.stop_at_convergence else limit
        end = min(likely, limit) if likely else None
        batches = [*shown["batches"], [progress.step, round(progress.loss, 4), round(progress.accuracy, 4)]]
        return {
            "stage": "Training",
            "step": progress.step,
            "share": progress.step / end if end else None,
            "seconds_left": (end - progress.step) * step_s if end else None,
            "seconds_at_most": (limit - progress.step) * step_s,
            "batches": batches[::2] if len(batches) > MAX_CURVE_POINTS else batches,
        }
