"""Record which of a recruiter's studies sent each person."""

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"


def upgrade() -> None:
    op.add_column("recruits", sa.Column("recruiter_study_id", sa.Text(), nullable=True))
