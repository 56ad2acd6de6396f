"""Record the picture that each of the user's images is a version of, and the files that were left out of a set."""

import sqlalchemy as sa
from alembic import op

revision = "0005"
down_revision = "0004"


def upgrade() -> None:
    # It stays null in the sets that are there: grouping their images now could move some across a study's split.
    op.add_column("pictures", sa.Column("version_of", sa.Text(), nullable=True))
    op.add_column("image_sets", sa.Column("left_out", sa.JSON(), nullable=False, server_default="{}"))
    op.add_column("image_sets", sa.Column("matches", sa.JSON(), nullable=False, server_default="{}"))
