"""Record what each person read, who sent them and whether SONA credited them, and forget ids that can be guessed."""

import json
import re
import secrets

import sqlalchemy as sa
from alembic import op

revision = "0003"
down_revision = "0002"

# For each text, the earlier participants who may have read it.
UNRECORDED_READERS = {
    "words": "TRUE",
    "questions": "CAST(answers AS TEXT) <> '{}'",
    "instructions": "TRUE",
    "debrief": "outcome = 'finished'",
    "missed_criterion": "outcome = 'criterion'",
}


def upgrade() -> None:
    op.add_column("recruits", sa.Column("recruiter_study_id", sa.Text(), nullable=True))
    op.add_column("recruits", sa.Column("credited_at", sa.DateTime(), nullable=True))
    op.add_column("recruits", sa.Column("credit_tried_at", sa.DateTime(), nullable=True))
    op.add_column("recruits", sa.Column("credit_problem", sa.Text(), nullable=True))
    _add_readings()
    _add_signing_key()
    _forget_guessable_ids()


def _add_readings() -> None:
    op.create_table(
        "texts",
        sa.Column("version", sa.Text(), nullable=False),
        sa.Column("html", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("version", name=op.f("pk_texts")),
    )
    op.create_table(
        "readings",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("participant_id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("version", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(
            ["participant_id"], ["participants.id"], name=op.f("fk_readings_participant_id"), ondelete="CASCADE"
        ),
        sa.ForeignKeyConstraint(["version"], ["texts.version"], name=op.f("fk_readings_version")),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_readings")),
        sa.UniqueConstraint("participant_id", "name", "version", name=op.f("uq_readings_participant_id_name_version")),
    )
    for name, readers in UNRECORDED_READERS.items():
        op.execute(f"INSERT INTO readings (participant_id, name) SELECT id, '{name}' FROM participants WHERE {readers}")


def _add_signing_key() -> None:
    signing_keys = op.create_table(
        "signing_keys",
        sa.Column("purpose", sa.Text(), nullable=False),
        sa.Column("secret", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("purpose", name=op.f("pk_signing_keys")),
    )
    op.bulk_insert(signing_keys, [{"purpose": "tickets", "secret": secrets.token_hex(32)}])


def _forget_guessable_ids() -> None:
    """A hash does not show how long its id was, so this goes by the study's recruiter and the ids that remain."""
    connection = op.get_bind()
    remaining = sa.text("SELECT study_id, recruiter_id FROM recruits JOIN participants USING (id)")
    with_short_ids = {
        study_id
        for study_id, recruiter_id in connection.execute(remaining)
        if not re.fullmatch(r"[0-9a-fA-F]{24,}", recruiter_id)
    }
    for study_id, definition in connection.execute(sa.text("SELECT id, definition FROM studies")).all():
        platform = json.loads(definition)["recruitment"]["platform"]
        if platform not in ("prolific", "connect") or study_id in with_short_ids:
            connection.execute(sa.text("UPDATE departures SET id_hash = NULL WHERE study_id = :id"), {"id": study_id})
