"""What several commands need."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from app.database.connection import Database
    from app.settings import Settings
    from app.studies.study import Study

# Who the change log says made a change.
COMMAND_LINE = "command line"


def connect() -> tuple["Settings", "Database"]:
    from app.database.migrate import open_database
    from app.settings import load_settings

    settings = load_settings()
    return settings, open_database(settings)


def named_study(database: "Database", ref: str) -> "Study":
    from app.studies.study import find_study

    with database.read() as connection:
        return find_study(connection, ref)
