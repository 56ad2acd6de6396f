"""The formats in which a study leaves, for the Data tab and the command line alike."""

from collections.abc import Callable, Iterator
from itertools import chain
from typing import Any, NamedTuple

import sqlalchemy as sa

from app.database.connection import Database
from app.exports.archive import archive_chunks
from app.exports.formats import csv_chunks, exported_trials, parquet_chunks, xlsx_chunks
from app.exports.model_vs_human import model_vs_human_chunks
from app.studies.study import Study

Writer = Callable[[Database, Study], Iterator[bytes]]


class Format(NamedTuple):
    ending: str
    media_type: str
    write: Writer

    def file_name(self, study: Study) -> str:
        return f"{study.name}-v{study.version}-{self.ending}"

    def chunks(self, database: Database, study: Study) -> Iterator[bytes]:
        """Already begun, so that a refusal comes before a response has started or a file has been opened."""
        chunks = self.write(database, study)
        return chain([next(chunks)], chunks)


def _of_trials(write: Callable[[Database, sa.Select[Any]], Iterator[bytes]]) -> Writer:
    return lambda database, study: write(database, exported_trials(study))


FORMATS = {
    "archive": Format("psych-ds.zip", "application/zip", archive_chunks),
    "csv": Format("trials.csv", "text/csv; charset=utf-8", _of_trials(csv_chunks)),
    "parquet": Format("trials.parquet", "application/vnd.apache.parquet", _of_trials(parquet_chunks)),
    "xlsx": Format(
        "trials.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", _of_trials(xlsx_chunks)
    ),
    "model-vs-human": Format("model-vs-human.zip", "application/zip", model_vs_human_chunks),
}
