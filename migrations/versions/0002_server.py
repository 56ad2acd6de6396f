"""Record the image's size in screen pixels."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column("trials", sa.Column("drawn_screen_px", sa.Integer(), nullable=True))
