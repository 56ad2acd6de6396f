"""Network runs, further evaluations of them, and the workers that do both."""

import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

ACTIVE = ("queued", "running")
DONE_OR_UNDER_WAY = (*ACTIVE, "done")

runs = sa.Table(
    "runs",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    # The group of the observers that it makes.
    sa.Column("label", sa.Text, nullable=False),
    sa.Column("seed", sa.Integer, nullable=False),
    # For one size of a sweep, the label that the sizes share.
    sa.Column("sweep", sa.Text),
    # A NetworkPlan.
    sa.Column("plan", sa.JSON, nullable=False),
    # "queued", "running", "done", "failed" or "cancelled".
    sa.Column("status", sa.Text, nullable=False),
    # Names the job and its folder. Unlike the id, it is unique across databases that share a folder.
    sa.Column("key", sa.Text, nullable=False, unique=True),
    # The worker that may write to this row.
    sa.Column("worker_id", sa.Text),
    # Workers that died with this run in hand since its last checkpoint.
    sa.Column("deaths", sa.Integer, nullable=False, default=0),
    sa.Column("progress", sa.JSON, nullable=False, default={}),
    # One record for each check on held-out images.
    sa.Column("checks", sa.JSON, nullable=False, default=[]),
    # Device, weights, library versions and why training stopped.
    sa.Column("record", sa.JSON, nullable=False, default={}),
    sa.Column("error", sa.Text),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
    sqlite_autoincrement=True,
)

# The columns that a run has too mean the same here.
evaluations = sa.Table(
    "evaluations",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("run_id", "runs.id", index=True),
    # An EvaluationPlan.
    sa.Column("plan", sa.JSON, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    # The job that does it: the run's own if it was asked for during training, or else one for it alone.
    sa.Column("key", sa.Text, nullable=False, index=True),
    sa.Column("worker_id", sa.Text),
    sa.Column("deaths", sa.Integer, nullable=False, default=0),
    sa.Column("progress", sa.JSON, nullable=False, default={}),
    # As ml/probes/landscape.py or ml/probes/similarity.py gives it.
    sa.Column("result", sa.JSON, nullable=False, default={}),
    sa.Column("error", sa.Text),
    sa.Column("started_at", Moment),
    sa.Column("finished_at", Moment),
    sqlite_autoincrement=True,
)

workers = sa.Table(
    "workers",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("host", sa.Text, nullable=False),
    sa.Column("device", sa.Text, nullable=False),
    # Seconds since 1970 by the database's clock, the one clock that all workers share.
    sa.Column("heartbeat_s", sa.Float, nullable=False),
)
