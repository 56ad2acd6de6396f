"""Observers and their trials: all that analysis, charts, exports and the REST API know."""

import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

# Ids are never reused (sqlite_autoincrement), so that API cursors and cached results stay right after a deletion.
observers = sa.Table(
    "observers",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    owned_by("study_id", "studies.id"),
    sa.Column("name", sa.Text, nullable=False),
    # "humans", "simulated", "previews", or the label that a network's seeds share.
    sa.Column("group", sa.Text, nullable=False),
    # "human" or "network".
    sa.Column("kind", sa.Text, nullable=False),
    # "collected", "trained", "simulated", "preview" or "imported".
    sa.Column("source", sa.Text, nullable=False),
    # Why analysis leaves this observer out by default. Null when it does not.
    sa.Column("exclusion", sa.Text),
    owned_by("run_id", "runs.id", nullable=True, index=True),
    # A matched learner's trials spell out a person's sequence, so they go when that person withdraws.
    owned_by("matched_to_id", "observers.id", nullable=True, index=True),
    sa.Column("created_at", Moment, nullable=False, default=now),
    # What tells apart the networks of one group. Their meanings are in app/store/trials.py.
    sa.Column("seed", sa.Integer),
    sa.Column("problem", sa.Text),
    sa.Column("response_rule", sa.Text),
    sa.UniqueConstraint("study_id", "name"),
    sqlite_autoincrement=True,
)

trials = sa.Table(
    "trials",
    metadata,
    sa.Column("id", sa.BigInteger().with_variant(sa.Integer, "sqlite"), primary_key=True),
    owned_by("study_id", "studies.id"),
    owned_by("observer_id", "observers.id"),
    # The meaning of each column from here on is in app/store/trials.py.
    sa.Column("position", sa.Integer, nullable=False),
    sa.Column("phase", sa.Text, nullable=False),
    sa.Column("block", sa.Integer),
    sa.Column("stimulus_set", sa.Text),
    sa.Column("variant", sa.Text),
    sa.Column("test_set", sa.Text),
    sa.Column("stimulus", sa.Text),
    sa.Column("category", sa.Text, nullable=False),
    sa.Column("condition", sa.Text, nullable=False),
    sa.Column("choices", sa.Text),
    sa.Column("expected", sa.Text, nullable=False),
    sa.Column("response", sa.Text),
    sa.Column("correct", sa.Boolean, nullable=False),
    sa.Column("confidence", sa.Float),
    sa.Column("rt_ms", sa.Float),
    sa.Column("onset_ms", sa.Float),
    sa.Column("offset_ms", sa.Float),
    sa.Column("exposure_ms", sa.Float),
    sa.Column("frames", sa.Integer),
    sa.Column("frame_ms", sa.Float),
    sa.Column("longest_frame_gap_ms", sa.Float),
    sa.Column("visible", sa.Boolean),
    sa.Column("fullscreen", sa.Boolean),
    sa.Column("drawn_px", sa.Integer),
    sa.Column("drawn_screen_px", sa.Integer),
    sa.Column("input", sa.Text),
    sa.Column("shown_twice", sa.Boolean),
    sa.Column("stored_at", Moment, nullable=False, default=now),
    sa.UniqueConstraint("observer_id", "position"),
    sa.Index("ix_trials_study_id_id", "study_id", "id"),
    sqlite_autoincrement=True,
)
