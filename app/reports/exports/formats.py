"""Trials as CSV, Parquet and xlsx, a chunk at a time, so that memory does not grow with the study."""

from collections.abc import Generator, Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa
import xlsxwriter

from app.files.csv_writing import as_csv
from app.processes.progress import Report
from app.store.connection import Database
from app.store.observers import IS_WHOLE
from app.store.tables.trials import observers, trials
from app.store.trials import FIELDS, frame_chunks, select_trials
from app.studies.study import Study
from ml.errors import RefusedError

# A sheet has 1,048,576 rows, and the header takes one.
MAX_XLSX_ROWS = 1_048_575
MAX_XLSX_CELL_CHARACTERS = 32_767


def exported_trials(study: Study) -> sa.Select[Any]:
    """Select all trials but those of previews and imports under way. Excluded and simulated ones are marked."""
    return select_trials(trials.c.study_id == study.id, observers.c.source != "preview", IS_WHOLE)


def count_exported(connection: sa.Connection, study: Study) -> int:
    return connection.execute(exported_trials(study).with_only_columns(sa.func.count()).order_by(None)).scalar_one()


def exported_frames(connection: sa.Connection, study: Study, report: Report) -> Iterator[pl.DataFrame]:
    done, total = 0, count_exported(connection, study)
    for frame in frame_chunks(connection, exported_trials(study)):
        report("Writing trials", done, total)
        yield frame
        done += len(frame)


def csv_chunks(database: Database, query: sa.Select[Any]) -> Generator[bytes]:
    """Yield the rows of a `select_trials` query as UTF-8 CSV."""
    with database.read() as connection:
        yield from as_csv(frame_chunks(connection, query))


def write_csv(database: Database, study: Study, path: Path, report: Report) -> None:
    with database.read() as connection, path.open("wb") as file:
        file.writelines(as_csv(exported_frames(connection, study, report)))


def write_parquet(database: Database, study: Study, path: Path, report: Report) -> None:
    parts = []
    with database.read() as connection:
        for number, frame in enumerate(exported_frames(connection, study, report)):
            parts.append(path.with_name(f"{path.name}.{number}"))
            frame.write_parquet(parts[-1], compression="lz4")
    pl.scan_parquet(parts, glob=False).sink_parquet(path)


def write_xlsx(database: Database, study: Study, path: Path, report: Report) -> None:
    """Write a sheet of trials and one with the codebook. Text is never taken for a number, formula or link."""
    options = {"constant_memory": True, "tmpdir": str(path.parent), "use_zip64": True}
    with database.read() as connection:
        if (rows := count_exported(connection, study)) > MAX_XLSX_ROWS:
            raise RefusedError(
                f"There are {rows:,} trials, and a sheet in Excel holds {MAX_XLSX_ROWS:,}. Export CSV or Parquet."
            )
        with xlsxwriter.Workbook(path, options) as workbook:
            _write_sheet(workbook, "trials", map(_fitting_cells, exported_frames(connection, study, report)))
            _write_sheet(workbook, "codebook", [codebook()])
            report("Compressing the workbook", 0, 0)


def _fitting_cells(frame: pl.DataFrame) -> pl.DataFrame:
    """Refuse a text that is too long for a cell, since XlsxWriter would cut it short."""
    for column in frame.select(pl.col(pl.String)):
        if len(too_long := frame.filter(column.str.len_chars() > MAX_XLSX_CELL_CHARACTERS)):
            raise RefusedError(
                f"The {column.name} of trial {too_long['id'][0]} is longer than the {MAX_XLSX_CELL_CHARACTERS:,} "
                "characters that a cell in Excel holds. Export CSV or Parquet."
            )
    return frame


def codebook() -> pl.DataFrame:
    kinds = {str: "string", int: "integer", float: "number", bool: "boolean"}
    rows = [(name, kinds[field.type], field.meaning) for name, field in FIELDS.items()]
    return pl.DataFrame(rows, ["column", "type", "meaning"], orient="row")


def _write_sheet(workbook: Any, name: str, frames: Iterable[pl.DataFrame]) -> None:
    sheet = workbook.add_worksheet(name)
    sheet.freeze_panes(1, 0)

    def write_text(row: int, column: int, text: str) -> None:
        if text.startswith("<r>") and text.endswith("</r>"):
            # XlsxWriter takes such a string for its own XML. In pieces it is text.
            sheet.write_rich_string(row, column, "<", "r>", text[3:])
        else:
            sheet.write_string(row, column, text)

    writers = {pl.String(): write_text, pl.Boolean(): sheet.write_boolean}
    written = 0
    for frame in frames:
        if not written:
            sheet.set_column(0, frame.width - 1, 14)
            sheet.write_row(0, 0, frame.columns, workbook.add_format({"bold": True}))
        columns = [(index, writers.get(kind, sheet.write_number)) for index, kind in enumerate(frame.dtypes)]
        for row, values in enumerate(frame.iter_rows(), written + 1):
            for (column, write), value in zip(columns, values, strict=True):
                if value is not None:
                    write(row, column, value)
        written += len(frame)
