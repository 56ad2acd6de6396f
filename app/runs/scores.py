"""One run's test accuracy, scored as Results scores it."""

from typing import NamedTuple

from app.analysis.accuracy import Scores, score
from app.processes.helpers import isolated
from app.runs.queue import find_run
from app.store.connection import Database
from app.store.tables.trials import observers, trials
from app.store.trials import load_trials


class RunScores(NamedTuple):
    # On the images that people see.
    shared: Scores
    # On those and the run's further images together.
    extended: Scores


@isolated
def run_scores(database: Database, run_id: int) -> RunScores:
    of_the_test = [observers.c.run_id == run_id, trials.c.phase == "test"]
    with database.read() as connection:
        frame = load_trials(connection, find_run(connection, run_id).study_id, where=of_the_test)
    return RunScores(score(frame), score(frame, extended=True))
