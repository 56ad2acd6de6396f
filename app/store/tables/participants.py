import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

# What an observer who takes the study in a browser has besides trials.
participants = sa.Table(
    "participants",
    metadata,
    sa.Column("id", sa.Integer, sa.ForeignKey("observers.id", ondelete="CASCADE"), primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    sa.Column("number", sa.Integer, nullable=False),
    sa.Column("secret_hash", sa.Text, nullable=False, unique=True),
    # The one browser tab that may write.
    sa.Column("tab", sa.Text),
    # Gives the order of the trials, and so the test's answers. It never leaves the server.
    sa.Column("seed", sa.Text, nullable=False),
    sa.Column("cell", sa.Integer, nullable=False),
    # A course.Progress.
    sa.Column("answered", sa.Integer, nullable=False),
    sa.Column("correct", sa.Integer, nullable=False),
    sa.Column("passed_after", sa.Integer),
    sa.Column("outcome", sa.Text),
    sa.Column("phase_index", sa.Integer, nullable=False, server_default="0"),
    sa.Column("block", sa.Integer, nullable=False),
    sa.Column("answered_in_block", sa.Integer, nullable=False),
    sa.Column("consent_version", sa.Text, nullable=False),
    sa.Column("consented_at", Moment, nullable=False),
    sa.Column("seen_at", Moment, nullable=False),
    sa.Column("ended_at", Moment),
    sa.Column("device", sa.JSON, nullable=False),
    # Null until the questions have been answered.
    sa.Column("answers", sa.JSON(none_as_null=True)),
    # The experimenter's reason for leaving them out.
    sa.Column("excluded_for", sa.Text),
    # The last position whose image the server has sent them.
    sa.Column("images_sent_to", sa.Integer, nullable=False, server_default="0"),
    # Why no person can have given these answers, by what the server itself saw. Null when one can have.
    sa.Column("impossible", sa.Text),
    # From the recruiter's export.
    sa.Column("submission_status", sa.Text),
)

# Recruiters' ids. Nothing that reads trials joins this table.
recruits = sa.Table(
    "recruits",
    metadata,
    sa.Column("id", sa.Integer, sa.ForeignKey("participants.id", ondelete="CASCADE"), primary_key=True),
    # Made from the study's name and the id, so that one person takes part once across its versions.
    sa.Column("id_hash", sa.Text, nullable=False, unique=True),
    sa.Column("recruiter_id", sa.Text, nullable=False),
    sa.Column("submission_ids", sa.JSON, nullable=False),
    # The recruiter's own id for the study that sent them. A pilot and the main study can share one link.
    sa.Column("recruiter_study_id", sa.Text),
    # For SONA: when it confirmed their credit, when it was last asked, and why that failed.
    sa.Column("credited_at", Moment),
    sa.Column("credit_tried_at", Moment),
    sa.Column("credit_problem", sa.Text),
)

events = sa.Table(
    "participant_events",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("participant_id", "participants.id"),
    # The browser's name for the event, which makes a retry harmless.
    sa.Column("key", sa.Text),
    sa.Column("at", Moment, nullable=False, default=now),
    sa.Column("kind", sa.Text, nullable=False),
    # The number of trials answered before it.
    sa.Column("answered", sa.Integer, nullable=False),
    sa.Column("detail", sa.Text, nullable=False, default=""),
    sa.UniqueConstraint("participant_id", "key"),
)

# Each consent text that anyone agreed to, as they saw it.
consents = sa.Table(
    "consents",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("html", sa.Text, nullable=False),
)

# Each other text that was sent to anyone.
texts = sa.Table(
    "texts",
    metadata,
    sa.Column("version", sa.Text, primary_key=True),
    sa.Column("html", sa.Text, nullable=False),
)

readings = sa.Table(
    "readings",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("participant_id", "participants.id"),
    # One of readings.TEXT_NAMES.
    sa.Column("name", sa.Text, nullable=False),
    # Null for a text that they may have read before readings were recorded.
    sa.Column("version", sa.Text, sa.ForeignKey("texts.version")),
    sa.UniqueConstraint("participant_id", "name", "version"),
)

# Those who left no data: "declined", "unsuitable", "withdrew" or "deleted".
departures = sa.Table(
    "departures",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id", index=True),
    sa.Column("outcome", sa.Text, nullable=False),
    # So that a participant's name is never given to someone else.
    sa.Column("number", sa.Integer),
    # So that they can be told that their data are gone.
    sa.Column("secret_hash", sa.Text, index=True),
    # So that they cannot take part again. Null for an id that could be found by trying every one.
    sa.Column("id_hash", sa.Text, index=True),
)

# Random keys that a migration made, with which every process of this server signs.
signing_keys = sa.Table(
    "signing_keys",
    metadata,
    sa.Column("purpose", sa.Text, primary_key=True),
    sa.Column("secret", sa.Text, nullable=False),
)

# What lets `eyetoeye simulate` enrol, for as long as it runs.
simulation_passes = sa.Table(
    "simulation_passes",
    metadata,
    sa.Column("hash", sa.Text, primary_key=True),
    owned_by("study_id", "studies.id"),
)

# When the first image of each participant's latest block went out: an impossible.ClockReading.
block_starts = sa.Table(
    "block_starts",
    metadata,
    sa.Column("id", sa.Integer, sa.ForeignKey("participants.id", ondelete="CASCADE"), primary_key=True),
    sa.Column("at", Moment, nullable=False),
    sa.Column("uptime_s", sa.Double, nullable=False),
)
