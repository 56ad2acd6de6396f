"""Reading made-up files as the command and the dashboard do."""

from typing import NamedTuple

import polars as pl

from app.files.table import FILE
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.reading import read_trials
from app.imports.trial_files.sources import File, open_files
from app.imports.trial_files.tally import Tally


class Reading(NamedTuple):
    trials: pl.DataFrame
    tally: Tally

    @property
    def scores(self):
        return self.trials["correct"].cast(int).to_list()

    @property
    def notes(self):
        return "\n".join(self.tally.notes)


def read(files, **mapping):
    """From one file's text, or from texts by name. Whatever is read, every row must be accounted for."""
    files = files if isinstance(files, dict) else {"trials.csv": files}
    given = [File(text.encode() if isinstance(text, str) else text, name) for name, text in files.items()]
    tally = Tally()
    trials = read_trials(open_files(given), Mapping(**mapping), tally)
    assert sum(count for count, _ in tally.groups()) == tally.rows
    assert trials[FILE].n_unique() + sum(map(len, tally.skipped_files.values())) == tally.files
    return Reading(trials.drop(FILE), tally)


def trials_in(files):
    return read({name: data for data, name in files}).trials
