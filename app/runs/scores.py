"""One run's test accuracy, scored as Results scores it."""

from app.analysis.accuracy import Scores, score
from app.database.connection import Database
from app.database.tables import observers, trials
from app.database.trials import load_trials


def run_scores(database: Database, study_id: int, run_id: int) -> tuple[Scores, Scores]:
    """Score the run's observers on the images that people see, and then on those with its further images."""
    with database.read() as connection:
        frame = load_trials(connection, study_id, where=[observers.c.run_id == run_id, trials.c.phase == "test"])
    return score(frame), score(frame, extended=True)
