"""Store the phase and block that each participant is in, in place of counts that only one protocol could read."""

import json

import sqlalchemy as sa
from alembic import op

revision = "0006"
down_revision = "0005"

# What to set, and for whom. Nothing reads the block of someone who has an outcome.
_UNDER_STREAK = [("block = block + 1", "TRUE")]
_TESTED = "(answered - passed_after * :learning)"
_IN_BLOCKS = [
    ("block = answered / :learning + 1, answered_in_block = answered % :learning", "passed_after IS NULL"),
    (
        f"phase_index = 1, block = {_TESTED} / :test + 1, answered_in_block = {_TESTED} % :test",
        "passed_after IS NOT NULL",
    ),
]


def upgrade() -> None:
    op.alter_column("participants", "problems_ended", new_column_name="block")
    op.alter_column("participants", "problem_answered", new_column_name="answered_in_block")
    op.add_column("participants", sa.Column("phase_index", sa.Integer(), nullable=False, server_default="0"))
    connection = op.get_bind()
    for study_id, definition in connection.execute(sa.text("SELECT id, definition FROM studies")).all():
        protocol = json.loads(definition)["protocol"]
        sizes = {"learning": protocol["training"]["block_trials"], "test": protocol["test"]["block_trials"]}
        for change, whom in _UNDER_STREAK if protocol["streak"] else _IN_BLOCKS:
            update = sa.text(f"UPDATE participants SET {change} WHERE study_id = :study_id AND {whom}")
            connection.execute(update, {"study_id": study_id, **sizes})
