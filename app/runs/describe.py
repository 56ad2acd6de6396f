"""A run's progress in words, for the dashboard and the command line."""

from app.phrases import duration
from app.runs.rows import Evaluation, Run

STOP_REASONS = {
    "converged": "Converged",
    "no improvement": "Stopped improving",
    "epochs": "Reached its limit",
}


def checked_on(run: Run) -> str:
    """Name the images that the run's checks score. A set with none to hold out is checked on those that it learns."""
    return "held-out images" if run.record.get("validation_held_out") else "training images"


def progress_line(run: Run | Evaluation) -> str:
    if run.status == "running":
        progress = run.progress
        stage = progress.get("stage", "Starting")
        if stage == "Training" and "step" in progress:
            stage += f", step {progress['step']:,}"
        if stage != "Saving the weights" and progress.get("seconds_left") is not None:
            return f"{stage}; about {duration(progress['seconds_left'])} left"
        if progress.get("seconds_at_most") is not None:
            return f"{stage}; until it converges, {duration(progress['seconds_at_most'])} at most"
        return stage
    if run.status == "done":
        took = duration((run.finished_at - run.started_at).total_seconds() if run.finished_at and run.started_at else 0)
        record = run.record if isinstance(run, Run) else {}
        if reason := record.get("stop_reason"):
            judged_on_training = reason != "epochs" and record.get("validation_held_out") is False
            where = " on its training images" if judged_on_training else ""
            return f"{STOP_REASONS[reason]}{where} at step {record['steps']:,}, in {took}"
        return f"{record.get('outcome', 'Finished')}, in {took}"
    return run.error or {"queued": "Waiting for a worker", "cancelled": "Cancelled"}[run.status]
