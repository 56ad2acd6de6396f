import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

# A folder or zip of the user's images. Its id is a hash of its content, so a set never changes.
image_sets = sa.Table(
    "image_sets",
    metadata,
    sa.Column("id", sa.Text, primary_key=True),
    sa.Column("size_px", sa.Integer, nullable=False),
    sa.Column("fit", sa.Text, nullable=False),
    sa.Column("background", sa.Text, nullable=False),
    sa.Column("training_condition", sa.Text, nullable=False),
    # What was assumed on reading it.
    sa.Column("notes", sa.JSON, nullable=False),
    # By file: why it is not in the set, and how it was matched with another version of its picture.
    sa.Column("left_out", sa.JSON, nullable=False, server_default="{}"),
    sa.Column("matches", sa.JSON, nullable=False, server_default="{}"),
    # False until all its pictures are stored.
    sa.Column("is_whole", sa.Boolean, nullable=False, default=False, server_default=sa.true()),
    sa.Column("created_at", Moment, nullable=False, default=now),
)

pictures = sa.Table(
    "pictures",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("set_id", sa.Text, sa.ForeignKey("image_sets.id", ondelete="CASCADE"), nullable=False, index=True),
    sa.Column("file", sa.Text, nullable=False),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("condition", sa.Text, nullable=False),
    sa.Column("split", sa.Text),
    sa.Column("hash", sa.Text, sa.ForeignKey("images.hash"), nullable=False, index=True),
    sa.Column("width_px", sa.Integer, nullable=False),
    sa.Column("height_px", sa.Integer, nullable=False),
    # The picture that it shows. Null in a set that version 0.1.0 stored, which keeps that version's split.
    sa.Column("version_of", sa.Text),
    sa.Index("ix_pictures_set_id_hash_condition", "set_id", "hash", "condition", unique=True),
)

# One upload of trial files.
imports = sa.Table(
    "imports",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    # Each file's SHA-256 and name.
    sa.Column("files", sa.JSON, nullable=False),
    sa.Column("notes", sa.JSON, nullable=False),
    # False while it is being stored or removed, and if that was cut short. Its observers then do not count.
    sa.Column("is_whole", sa.Boolean, nullable=False, default=False, server_default=sa.true()),
    sa.Column("by", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sqlite_autoincrement=True,
)

imported_observers = sa.Table(
    "imported_observers",
    metadata,
    sa.Column("observer_id", sa.Integer, sa.ForeignKey("observers.id", ondelete="CASCADE"), primary_key=True),
    owned_by("import_id", "imports.id", index=True),
    # It may be a recruiter's id, so it stays apart from the trials and out of exports.
    sa.Column("name_in_file", sa.Text, nullable=False),
)
