"""Record what the server itself saw of each participant."""

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"


def upgrade() -> None:
    op.add_column("participants", sa.Column("images_sent_to", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("participants", sa.Column("impossible", sa.Text(), nullable=True))
