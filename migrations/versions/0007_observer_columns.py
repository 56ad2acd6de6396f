"""Store a network's seed, problem and response rule, and a run's sweep, which until now only their names told."""

import re

import sqlalchemy as sa
from alembic import op

revision = "0007"
down_revision = "0006"

_runs = sa.table(
    "runs",
    *map(sa.column, ("id", "label", "seed", "sweep")),
    sa.column("plan", sa.JSON),
    sa.column("record", sa.JSON),
)
_observers = sa.table("observers", *map(sa.column, ("run_id", "group", "seed", "problem", "response_rule")))


def upgrade() -> None:
    op.add_column("observers", sa.Column("seed", sa.Integer()))
    op.add_column("observers", sa.Column("problem", sa.Text()))
    op.add_column("observers", sa.Column("response_rule", sa.Text()))
    op.add_column("runs", sa.Column("sweep", sa.Text()))
    connection = op.get_bind()
    for run in connection.execute(_runs.select()).all():
        its_observers = _observers.update().where(_observers.c.run_id == run.id)
        seed = None if run.plan["task"] == "matched" else run.seed
        has_threshold = run.record.get("rejects") or run.record.get("rejection_threshold") is not None
        rule = "threshold" if has_threshold else None
        connection.execute(its_observers.values(seed=seed, problem=run.plan.get("condition"), response_rule=rule))
        forced = its_observers.where(_observers.c.group == f"{run.label}, forced choice")
        connection.execute(forced.values(response_rule="forced choice"))
        if sized := re.fullmatch(r"(.*), [\d,]+ per category", run.label):
            connection.execute(_runs.update().where(_runs.c.id == run.id).values(sweep=sized[1]))
