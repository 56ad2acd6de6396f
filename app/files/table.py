"""The one reader of tabular files: CSV, TSV or xlsx as people save them in, frames of text out."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from pathlib import PurePath

import polars as pl

from app.files.headers import (
    SEARCH_ROWS,
    column_names,
    columns_like,
    find_header,
    is_headless,
    name_key,
    usual_width_of,
)
from app.files.table_rows import MAX_FILE_BYTES, Row, most_cells_in, sheet_rows, text_rows
from app.files.text import as_text
from ml.errors import RefusedError

# The columns that are not text.
FILE = "_file"
"""The number of the row's file."""
PART = "_part"
"""Files that were joined end to end have several parts, each under a header of its own. They count from 0."""
LINE = "_line"
"""Where the row stands in its file, counted from 1."""
CELLS = "_cells"
"""How many cells the row has. It is less than the table's width if the row was cut short."""
PLACE = (FILE, PART, LINE, CELLS)

SPACE = " "
"""A cell of one space is kept, because that is how browsers write the space bar."""

MAX_ROWS = 2_000_000
MAX_COLUMNS = 5_000
WORKBOOK_SUFFIXES = (".xlsx", ".xlsm")

_CHUNK_CELLS = 500_000
# So few that they are gone before Python's garbage collector looks at them.
_BATCH_ROWS = 100

# A header, the number of the part under it, and that part's rows.
Part = tuple[tuple[str, ...], int, Iterable[Row]]


def read_table(data: bytes, filename: str, required: Sequence[str] = (), optional: Sequence[str] = ()) -> pl.DataFrame:
    """Read a table whose header holds the `required` names, and perhaps the `optional` ones.

    Those names match whatever their letter case, spaces, hyphens and underscores, and come back spelled as they were
    asked for. Other columns keep the file's spelling. Cells are trimmed, empty ones are null, and empty rows are left
    out. Nothing is converted: `007` and `NA` stay as they are. `LINE` is the only column that is not text.
    """
    check_size(data, filename)
    suffix = PurePath(filename).suffix.lower()
    if suffix in {".xls", ".ods", ".numbers", ".parquet", ".json", ".zip"}:
        raise RefusedError(f"{filename} is not a CSV, TSV or xlsx file. Save it as one of those.")
    wanted = (*required, *optional)
    keys = frozenset(map(name_key, wanted))
    if suffix in WORKBOOK_SUFFIXES:
        rows = sheet_rows(data, filename, keys)
    else:
        rows = text_rows(as_text(data, filename), filename, keys)
    frames = Frames()
    frames.add(parts_of(rows, keys), 0, filename, len(data))
    tables = []
    for table in frames.by_header():
        respelled = with_columns_spelled_as(table, wanted, filename)
        if missing := [name for name in required if name not in respelled.columns]:
            listed = ", ".join(column[:40] for column in text_columns(table)[:30])
            raise RefusedError(f"{filename} has no column named {' or '.join(missing)}. Its columns are: {listed}.")
        refuse_short_rows(respelled, wanted, [filename])
        tables.append(respelled.drop(FILE, PART, CELLS))
    if not tables:
        raise RefusedError(f"{filename} is empty.")
    return pl.concat(tables, how="diagonal").sort(LINE).with_columns(pl.col(pl.String).replace(SPACE, None))


def check_size(data: bytes, filename: str) -> None:
    if len(data) > MAX_FILE_BYTES:
        raise RefusedError(f"{filename} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB.")


def text_columns(table: pl.DataFrame) -> list[str]:
    return [name for name in table.columns if name not in PLACE]


def with_columns_spelled_as(table: pl.DataFrame, names: Iterable[str], filename: str) -> pl.DataFrame:
    """Rename the columns that have one of these names in another spelling."""
    respelled: dict[str, str] = {}
    for name in names:
        found = columns_like(name, text_columns(table))
        if len(found) > 1:
            raise RefusedError(f"{filename} has two columns named {name}. Rename or remove one.")
        respelled |= dict.fromkeys(found, name)
    return table.rename(respelled)


def is_cut_short(table: pl.DataFrame, needed: Iterable[str]) -> pl.Expr:
    """Mark the rows that end before the last of the needed columns that the table has."""
    return pl.col(CELLS) < max((table.columns.index(name) + 1 for name in needed if name in table.columns), default=0)


def refuse_short_rows(table: pl.DataFrame, needed: Iterable[str], names: Sequence[str]) -> None:
    for file, line, cells in table.filter(is_cut_short(table, needed)).select(FILE, LINE, CELLS).head(1).rows():
        raise cut_short(names[file], line, cells, len(text_columns(table)))


def cut_short(filename: str, line: int, cells: int, width: int) -> RefusedError:
    return RefusedError(f"{filename}, line {line}: {cells} cells, where the header has {width}. Complete or remove it.")


def too_many_rows(filename: str, most_cells: int, width: int) -> RefusedError:
    most_rows = min(MAX_ROWS, most_cells // width)
    return RefusedError(f"{filename} has more than the limit of {most_rows:,} rows of {width:,} columns for its size.")


def parts_of(rows: Iterator[Row], known_keys: frozenset[str]) -> Iterator[Part]:
    """Put each row under its header. A table with none has its columns numbered from 1."""
    top = list(islice(rows, SEARCH_ROWS))
    if not top:
        return
    top_cells = [cells for _, cells in top]
    found = find_header(top_cells, known_keys)
    if is_headless(top_cells, found):
        width = usual_width_of(top_cells)
        start = next(index for index, cells in enumerate(top_cells) if len(cells) == width)
        yield tuple(str(number + 1) for number in range(width)), 0, chain(top[start:], rows)
        return
    header: tuple[str, ...] | None = tuple(top_cells[found.row_index])
    lacks_first_name = _has_row_names(top_cells[found.row_index], top_cells[found.row_index + 1 :])
    rows = chain(top[found.row_index + 1 :], rows)

    def until_next_header(names: frozenset[str]) -> Iterator[Row]:
        nonlocal header
        header = None
        for row in rows:
            cells = row[1]
            # A later header may have other columns, or the same in another order.
            if not names.isdisjoint(cells[:3]) and 2 * len(names.intersection(cells)) > max(len(cells), len(names)):
                header = tuple(cells)
                return
            yield row

    number = 0
    while header:
        yield ("",) * lacks_first_name + header, number, until_next_header(frozenset(filter(None, header)))
        number += 1


def _has_row_names(header: Sequence[str], rows: Sequence[Sequence[str]]) -> bool:
    """R's `write.table` starts each row with its number, and gives that column no cell in the header."""
    numbers = [row[0] for row in rows if len(row) == len(header) + 1 and row[0].isdecimal() and row[-1].strip()]
    # Decimal commas in a last column also make each row one cell longer.
    has_decimal_commas = all(row[-1].isdecimal() and row[-2].isdecimal() for row in rows if len(row) > 1)
    return len(set(numbers)) == len(rows) > 1 and not has_decimal_commas


class Frames:
    """Rows from any number of files, gathered into one frame for each header.

    Python's strings take ten times the memory of a frame's, and a frame is slow to make. So rows wait, whichever file
    they are from, until there are enough for a chunk.
    """

    def __init__(self) -> None:
        self._chunks: dict[tuple[str, ...], list[pl.DataFrame]] = {}
        self._waiting: dict[tuple[str, ...], tuple[list[str], list[int]]] = defaultdict(lambda: ([], []))
        self._waiting_cells = 0
        self.cells = 0

    def add(self, parts: Iterable[Part], file_number: int, filename: str, size_bytes: int) -> int:
        """Return the file's number of rows."""
        rows_read, cells_before, most_cells = 0, self.cells, most_cells_in(size_bytes)
        for header, part_number, rows in parts:
            if (width := len(header)) > MAX_COLUMNS:
                raise RefusedError(f"{filename} has more than the limit of {MAX_COLUMNS:,} columns.")
            self._chunks.setdefault(header, [])
            for batch in batched(rows, _BATCH_ROWS, strict=False):
                rows_read += len(batch)
                self.cells += len(batch) * width
                if rows_read > MAX_ROWS or self.cells - cells_before > most_cells:
                    raise too_many_rows(filename, most_cells, width)
                cells, places = self._waiting[header]
                for line, row in batch:
                    cells += row if len(row) == width else _fitted(row, width, line, filename)
                    places += (file_number, part_number, line, len(row))
                self._waiting_cells += len(batch) * width
                if self._waiting_cells > _CHUNK_CELLS:
                    self._make_chunks()
        return rows_read

    def by_header(self) -> list[pl.DataFrame]:
        """Give a frame for each header, with its columns in their order and then those of `PLACE`."""
        self._make_chunks()
        frames = []
        for header, chunks in self._chunks.items():
            frame = pl.concat(chunks or [_frame(header, [], [])], rechunk=False)
            # A separator at the end of every line makes a column with no name and no values.
            while frame.width > len(PLACE) and not header[frame.width - len(PLACE) - 1].strip():
                if (last := frame.to_series(-len(PLACE) - 1)).is_not_null().any():
                    break
                frame = frame.drop(last.name)
            frames.append(frame)
        return frames

    def _make_chunks(self) -> None:
        for header, (cells, places) in self._waiting.items():
            self._chunks[header].append(_frame(header, cells, places))
        self._waiting.clear()
        self._waiting_cells = 0


def _frame(header: tuple[str, ...], cells: list[str], places: list[int]) -> pl.DataFrame:
    """Make a frame from the cells' text and their `PLACE` numbers. Both lists run row by row."""
    raw = pl.Series(cells, dtype=pl.String)
    # macOS spells an accent otherwise than a keyboard does, which would make one label two.
    text = raw.zip_with(raw == SPACE, raw.str.strip_chars().str.normalize("NFC").replace("", None))
    numbers = pl.Series(places, dtype=pl.Int64)
    return pl.DataFrame(
        {name: text.gather_every(len(header), at) for at, name in enumerate(column_names(header, PLACE))}
        | {name: numbers.gather_every(len(PLACE), at) for at, name in enumerate(PLACE)}
    )


def _fitted(cells: Sequence[str], width: int, line: int, filename: str) -> Sequence[str]:
    if "".join(cells[width:]).strip():
        raise RefusedError(
            f"{filename}, line {line}: {len(cells)} cells, where the header has {width}. "
            "Put quotes around values that hold the separator."
        )
    return [*cells[:width], *[""] * (width - len(cells))]
