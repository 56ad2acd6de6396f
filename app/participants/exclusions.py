"""Who is left out of analysis, and why."""

import sqlalchemy as sa

from app.studies.study import Study


def apply_exclusions(connection: sa.Connection, study: Study) -> None:
    """Bring every participant's `exclusion` into line with the study's rules."""
