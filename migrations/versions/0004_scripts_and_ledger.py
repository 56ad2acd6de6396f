"""Record what the server itself saw of each participant and what each bonus list held, and judge those stored."""

import json
from fractions import Fraction
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0004"
down_revision = "0003"

# Beyond any block. It is set back when the block that a person is in has ended.
LAST_POSITION = 100_000


def upgrade() -> None:
    op.add_column("participants", sa.Column("images_sent_to", sa.Integer(), nullable=False, server_default="0"))
    op.add_column("participants", sa.Column("impossible", sa.Text(), nullable=True))
    op.create_table(
        "block_starts",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("at", sa.DateTime(), nullable=False),
        sa.Column("uptime_s", sa.Double(), nullable=False),
        sa.ForeignKeyConstraint(["id"], ["participants.id"], name=op.f("fk_block_starts_id"), ondelete="CASCADE"),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_block_starts")),
    )
    # Whoever is under way may hold their block's images, and nothing has recorded that.
    op.execute(f"UPDATE participants SET images_sent_to = {LAST_POSITION} WHERE outcome IS NULL")
    _fix_bonus_lists()
    connection = op.get_bind()
    for study_id, definition in connection.execute(sa.text("SELECT id, definition FROM studies")).all():
        _mark_impossibly_quick(connection, study_id, json.loads(definition)["protocol"])
        _put_faults_before_outcomes(connection, study_id, json.loads(definition))
        platform = sa.text("UPDATE bonus_batches SET platform = :platform WHERE study_id = :study")
        connection.execute(platform, {"study": study_id, "platform": json.loads(definition)["recruitment"]["platform"]})


def _fix_bonus_lists() -> None:
    op.add_column("bonus_batches", sa.Column("platform", sa.Text(), nullable=False, server_default="prolific"))
    op.add_column("bonus_batches", sa.Column("recruiter_study_id", sa.Text(), nullable=True))
    op.add_column("bonus_batches", sa.Column("listed_at", sa.DateTime(), nullable=True))
    op.add_column("bonuses", sa.Column("left_out", sa.Boolean(), nullable=False, server_default=sa.false()))
    # Downloads were not recorded, so any list may be in use already, and no total may change.
    op.execute("UPDATE bonus_batches SET listed_at = created_at")
    with op.batch_alter_table("stray_submissions") as strays:
        strays.alter_column("recruiter_id", existing_type=sa.Text(), nullable=True)
    # An export used to bring back the ids of those who had withdrawn.
    op.execute("UPDATE stray_submissions SET recruiter_id = NULL WHERE id_hash IN (SELECT id_hash FROM departures)")


def _mark_impossibly_quick(connection: sa.Connection, study_id: int, protocol: dict[str, Any]) -> None:
    """Only the time since consent is known of these people, so only that can count against them."""
    if protocol["streak"]:
        planned_ms = min(protocol["correct_feedback_ms"], protocol["incorrect_feedback_ms"])
    else:
        planned_ms = protocol["fixation_ms"] + protocol["exposure_ms"]
    people = sa.text(
        "SELECT p.id, p.answered, p.consented_at, p.seen_at, p.ended_at FROM participants p "
        "JOIN observers o ON o.id = p.id WHERE p.study_id = :study AND o.source = 'collected' AND p.answered > 1"
    ).columns(consented_at=sa.DateTime(), seen_at=sa.DateTime(), ended_at=sa.DateTime())
    stored = sa.text("SELECT stored_at FROM trials WHERE observer_id = :id ORDER BY position")
    for person in connection.execute(people, {"study": study_id}).all():
        least_ms = (person.answered - 1) * (0.8 * planned_ms - 50)
        if 1000 * ((person.ended_at or person.seen_at) - person.consented_at).total_seconds() >= least_ms:
            continue
        times = [person.consented_at, *connection.scalars(stored.columns(stored_at=sa.DateTime()), {"id": person.id})]
        # Times out of order show that the server's clock was set back.
        if times != sorted(times):
            continue
        mark = sa.text("UPDATE participants SET impossible = 'impossibly quick' WHERE id = :id")
        connection.execute(mark, {"id": person.id})
        _exclude(connection, person.id, "impossible")


def _put_faults_before_outcomes(connection: sa.Connection, study_id: int, definition: dict[str, Any]) -> None:
    """The reasons "unfinished" and "criterion" used to hide any other that applied."""
    rules, protocol = definition["exclusions"], definition["protocol"]
    people = sa.text(
        """SELECT p.id, p.submission_status, p.device, o.source, p.answered,
            (SELECT count(*) FROM trials WHERE observer_id = p.id AND input = 'script') AS scripted,
            (SELECT count(*) FROM trials WHERE observer_id = p.id AND rt_ms < :fast_rt_ms) AS fast,
            (SELECT count(*) FROM trials WHERE observer_id = p.id
                AND (abs(exposure_ms - :exposure_ms) > :exposure_tolerance_ms OR NOT visible)) AS mistimed,
            (SELECT count(*) FROM participant_events WHERE participant_id = p.id AND kind = 'hidden') AS hidden
        FROM participants p JOIN observers o ON o.id = p.id
        WHERE p.study_id = :study AND o.exclusion IN ('unfinished', 'criterion')"""
    ).columns(device=sa.JSON())

    def exceeds(number: int, share: float | None, trials: int) -> bool:
        return share is not None and number > Fraction(str(share)) * trials

    for person in connection.execute(people, rules | {"study": study_id, "exposure_ms": protocol["exposure_ms"]}).all():
        automated = person.source != "simulated" and (person.device["webdriver"] or person.scripted)
        applies = {
            "returned": rules["returned"] and person.submission_status == "RETURNED",
            "automation": rules["automation"] and automated,
            "too fast": exceeds(person.fast, rules["max_fast_share"], person.answered),
            "exposure": not protocol["streak"]
            and exceeds(person.mistimed, rules["max_mistimed_share"], person.answered),
            "hidden tab": rules["max_times_hidden"] is not None and person.hidden > rules["max_times_hidden"],
        }
        if reason := next((reason for reason, holds in applies.items() if holds), None):
            _exclude(connection, person.id, reason)


def _exclude(connection: sa.Connection, observer_id: int, reason: str) -> None:
    with_learners = sa.text("UPDATE observers SET exclusion = :reason WHERE id = :id OR matched_to_id = :id")
    connection.execute(with_learners, {"id": observer_id, "reason": reason})
