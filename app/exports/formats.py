"""Trials as CSV, Parquet and xlsx, a chunk at a time, so that memory does not grow with the study."""

import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import polars as pl
import sqlalchemy as sa
import xlsxwriter

from app.database.connection import Database
from app.database.tables import observers, trials
from app.database.trials import FIELDS, frame_chunks, select_trials
from app.studies.study import Study
from ml.errors import RefusedError

# A sheet has 1,048,576 rows, and the header takes one.
MAX_XLSX_ROWS = 1_048_575
PIECE_BYTES = 1 << 20

# What a spreadsheet would run. A signed number, or a sign alone, is harmless and stays as it is.
_FORMULA = r"^[=+@\t\r-]"
_HARMLESS = r"^[+-][\d.]*$"


def exported_trials(study: Study) -> sa.Select[Any]:
    """All but previews'. Excluded and simulated observers are there, and marked."""
    return select_trials(trials.c.study_id == study.id, observers.c.source != "preview")


def csv_chunks(database: Database, query: sa.Select[Any]) -> Iterator[bytes]:
    """The rows of a `select_trials` query as UTF-8 CSV."""
    with database.read() as connection:
        yield from as_csv(frame_chunks(connection, query))


def as_csv(frames: Iterable[pl.DataFrame]) -> Iterator[bytes]:
    """Text that a spreadsheet would run as a formula gets an apostrophe in front, which `analyse` takes off again."""
    for number, frame in enumerate(frames):
        text = pl.col(pl.String)
        runs = text.str.contains(_FORMULA) & ~text.str.contains(_HARMLESS)
        guarded = frame.with_columns(pl.when(runs).then("'" + text).otherwise(text).name.keep())
        yield guarded.write_csv(include_header=number == 0).encode()


def parquet_chunks(database: Database, query: sa.Select[Any]) -> Iterator[bytes]:
    with tempfile.TemporaryDirectory() as folder:
        parts, whole = [], Path(folder, "trials.parquet")
        with database.read() as connection:
            for number, frame in enumerate(frame_chunks(connection, query)):
                parts.append(Path(folder, f"{number}.parquet"))
                frame.write_parquet(parts[-1], compression="lz4")
        pl.scan_parquet(parts, glob=False).sink_parquet(whole)
        yield from _pieces(whole)


def xlsx_chunks(database: Database, query: sa.Select[Any]) -> Iterator[bytes]:
    """The trials on one sheet and the codebook on another. Text is never taken for a number, formula or link."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "trials.xlsx")
        options = {"constant_memory": True, "tmpdir": folder, "use_zip64": True}
        with database.read() as connection:
            count = connection.execute(sa.select(sa.func.count()).select_from(query.order_by(None).subquery()))
            if (rows := count.scalar_one()) > MAX_XLSX_ROWS:
                raise RefusedError(
                    f"There are {rows:,} trials, and a sheet in Excel holds {MAX_XLSX_ROWS:,}. Export CSV or Parquet."
                )
            with xlsxwriter.Workbook(path, options) as workbook:
                _write_sheet(workbook, "trials", frame_chunks(connection, query))
                _write_sheet(workbook, "codebook", [codebook()])
        yield from _pieces(path)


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


def _pieces(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        while piece := file.read(PIECE_BYTES):
            yield piece
