import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

# One row a version.
studies = sa.Table(
    "studies",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False),
    sa.Column("version", sa.Integer, nullable=False),
    sa.Column("status", sa.Text, nullable=False),
    # With every default filled in, so that a later release's defaults cannot change a stored study.
    sa.Column("definition", sa.Text, nullable=False),
    sa.Column("variant", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False, default=now),
    # When it was first opened. From then on its codes can be worth money.
    sa.Column("opened_at", Moment),
    # Codes and contacts that it once had. They are taken out of the texts that people read, when those are published.
    sa.Column("former_secrets", sa.JSON, nullable=False, server_default="[]"),
    sa.UniqueConstraint("name", "version"),
    sqlite_autoincrement=True,
)

study_changes = sa.Table(
    "study_changes",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    sa.Column("at", Moment, nullable=False, default=now),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("change", sa.Text, nullable=False),
)

images = sa.Table(
    "images",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    sa.Column("png", sa.LargeBinary, nullable=False),
)

# The images that a study shows to people.
stimuli = sa.Table(
    "stimuli",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    sa.Column("phase", sa.Text, nullable=False),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("condition", sa.Text, nullable=False),
    sa.Column("expected", sa.Text, nullable=False),
    sa.Column("hash", sa.Text, sa.ForeignKey("images.hash"), nullable=False, index=True),
)
