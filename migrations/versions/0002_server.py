"""Record the image's size in screen pixels."""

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
