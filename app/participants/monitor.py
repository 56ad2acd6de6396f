"""Who is where."""

import sqlalchemy as sa

from app.database.tables import observers
from app.participants.tables import participants
from app.studies.study import Study


def stage_counts(connection: sa.Connection, study: Study) -> dict[str, int]:
    """How many real participants have reached each stage, in order."""
    stages = {
        "Started": sa.true(),
        "Began training": participants.c.answered > 0,
        "Met the criterion": participants.c.passed_after.is_not(None),
        "Finished the test": participants.c.outcome == "finished",
        "Usable": observers.c.exclusion.is_(None),
    }
    query = (
        sa.select(*(sa.func.count().filter(reached) for reached in stages.values()))
        .select_from(participants.join(observers))
        .where(participants.c.study_id == study.id, observers.c.source == "collected")
    )
    return dict(zip(stages, connection.execute(query).one(), strict=True))
