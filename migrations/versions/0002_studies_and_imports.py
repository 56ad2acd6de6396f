"""Mark imports as whole, record when a study opened and its former codes, and relabel forced-choice learners."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("trials", sa.Column("drawn_screen_px", sa.Integer(), nullable=True))
    for table in ("imports", "image_sets"):
        op.add_column(table, sa.Column("is_whole", sa.Boolean(), nullable=False, server_default=sa.true()))
    op.create_index("ix_pictures_set_id_hash_condition", "pictures", ["set_id", "hash", "condition"], unique=True)
    op.add_column("studies", sa.Column("opened_at", sa.DateTime(), nullable=True))
    op.execute(
        "UPDATE studies SET opened_at = (SELECT min(at) FROM study_changes "
        "WHERE study_id = studies.id AND change LIKE 'Status: % open')"
    )
    op.add_column("studies", sa.Column("former_secrets", sa.JSON(), nullable=False, server_default="[]"))
    _relabel_forced_choice_learners()


def _relabel_forced_choice_learners() -> None:
    """Learners that went trial by trial could not say "none of these", so they are those studies' forced choices."""
    connection, suffix = op.get_bind(), ", forced choice"
    observers = sa.table("observers", sa.column("id"), sa.column("name"), sa.column("group"), sa.column("run_id"))
    runs = sa.table("runs", sa.column("id"), sa.column("study_id"), sa.column("plan", sa.JSON))
    studies = sa.table("studies", sa.column("id"), sa.column("definition"))
    every_run = sa.select(runs.c.id, runs.c.plan, studies.c.definition).where(studies.c.id == runs.c.study_id)
    for run_id, plan, definition in connection.execute(every_run).all():
        if plan["task"] == "train" or not json.loads(definition)["protocol"]["test"]["reject"]:
            continue
        own = sa.select(observers.c.id, observers.c.name, observers.c.group).where(observers.c.run_id == run_id)
        for observer_id, name, group in connection.execute(own).all():
            relabelled = {"name": group + suffix + name.removeprefix(group), "group": group + suffix}
            connection.execute(observers.update().where(observers.c.id == observer_id).values(relabelled))
