"""The formats in which a study leaves, for the Data tab and the command line alike."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from app.processes.helpers import isolated
from app.processes.progress import Report, unreported
from app.reports.exports.archive import write_archive
from app.reports.exports.formats import write_csv, write_parquet, write_xlsx
from app.reports.exports.model_vs_human import write_model_vs_human
from app.store.connection import Database
from app.studies.study import Study


class Format(NamedTuple):
    ending: str
    media_type: str
    write: Callable[[Database, Study, Path, Report], None]

    def file_name(self, study: Study) -> str:
        return f"{study.name}-v{study.version}-{self.ending}"


FORMATS = {
    "archive": Format("psych-ds.zip", "application/zip", write_archive),
    "csv": Format("trials.csv", "text/csv; charset=utf-8", write_csv),
    "parquet": Format("trials.parquet", "application/vnd.apache.parquet", write_parquet),
    "xlsx": Format("trials.xlsx", "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet", write_xlsx),
    "model-vs-human": Format("model-vs-human.zip", "application/zip", write_model_vs_human),
}


@isolated
def write_export(
    database: Database, study: Study, format_name: str, path: Path, *, report: Report = unreported
) -> None:
    """Write the study as it is at one moment. The folder of `path` is a scratch folder, which a format may use."""
    FORMATS[format_name].write(database, study, path, report)
