"""What the server notes in order to check the trials that come in."""

import sqlalchemy as sa

from app.store.schema import Moment, metadata

# When the first image of each participant's latest block went out: an impossible.ClockReading.
block_starts = sa.Table(
    "block_starts",
    metadata,
    sa.Column("id", sa.Integer, sa.ForeignKey("participants.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("uptime_s", sa.Double, nullable=False),
)
