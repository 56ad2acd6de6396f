"""The ledger, and what recruiters' exports say."""

import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

bonus_batches = sa.Table(
    "bonus_batches",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    sa.Column("currency", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sa.Column("created_by", sa.Text, nullable=False),
    sa.Column("paid_at", Moment),
    # With the currency, a payments.Destination.
    sa.Column("platform", sa.Text, nullable=False, server_default="prolific"),
    sa.Column("recruiter_study_id", sa.Text),
    # When its list was first downloaded.
    sa.Column("listed_at", Moment),
    sqlite_autoincrement=True,
)

# The ledger. The amount stays when its participant withdraws.
bonuses = sa.Table(
    "bonuses",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("batch_id", "bonus_batches.id", index=True),
    sa.Column("participant_id", sa.Integer, sa.ForeignKey("participants.id", ondelete="SET NULL"), unique=True),
    sa.Column("pence", sa.Integer, nullable=False),
    # Its participant had gone by the time that the batch's list was fixed, so it is in neither the list nor the total.
    sa.Column("left_out", sa.Boolean, nullable=False, server_default=sa.false()),
)

# Payable submissions in the recruiter's export that match no participant.
stray_submissions = sa.Table(
    "stray_submissions",
    metadata,
    sa.Column("id_hash", sa.Text, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    # Null for someone who has withdrawn or been deleted.
    sa.Column("recruiter_id", sa.Text),
    sa.Column("status", sa.Text, nullable=False),
)
