"""The one reader of tabular files: CSV, TSV or xlsx as people save them in, a frame of text out."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import PurePath

import fastexcel
import polars as pl

from ml.errors import RefusedError

LINE = "_line"
"""The only column that is not text: where each row stands in its file, counted from 1."""

MAX_FILE_BYTES = 500_000_000
MAX_ROWS = 2_000_000
MAX_COLUMNS = 1_000
MAX_CELLS = 50_000_000
# Empty cells and lines count towards these, since they take as long to read. The first is Excel's width.
MAX_ROW_CELLS = 16_384
MAX_ROW_CHARACTERS = 2_000_000
MAX_LINES = 3 * MAX_ROWS
HEADER_SEARCH_ROWS = 50

_SEPARATORS = ",;\t|"
_CHUNK_CELLS = 500_000

_Row = tuple[int, Sequence[str]]


def read_table(data: bytes, filename: str, required: Sequence[str] = (), optional: Sequence[str] = ()) -> pl.DataFrame:
    """Read a table whose header is the row that holds most of the `required` and `optional` names.

    Those names match whatever their letter case, spaces, hyphens and underscores, and come back spelled as they were
    asked for. Other columns keep the file's spelling. Cells are trimmed, empty ones are null, and empty rows are left
    out. Nothing is converted: `007` and `NA` stay as they are.
    """
    if len(data) > MAX_FILE_BYTES:
        raise RefusedError(f"{filename} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB.")
    suffix = PurePath(filename).suffix.lower()
    if suffix in {".xls", ".ods", ".numbers", ".parquet", ".json", ".zip"}:
        raise RefusedError(f"{filename} is not a CSV, TSV or xlsx file. Save it as one of those.")
    wanted = {_key(name): name for name in (*optional, *required)}
    is_workbook = suffix in {".xlsx", ".xlsm"}
    rows = _sheet_rows(data, filename, wanted) if is_workbook else _text_rows(data, filename, wanted)

    top = list(islice(rows, HEADER_SEARCH_ROWS))
    if not top:
        raise RefusedError(f"{filename} is empty.")
    at = max(range(len(top)), key=lambda index: _header_score(top[index][1], wanted))
    header = top[at][1]
    names = _column_names(header, wanted, filename)
    if missing := [name for name in required if name not in names]:
        found = ", ".join(cell.strip()[:40] for cell in header[:30] if cell.strip())
        raise RefusedError(f"{filename} has no column named {' or '.join(missing)}. Its columns are: {found}.")

    needed_width = max((index + 1 for index, name in enumerate(names) if name in wanted.values()), default=0)
    frame = _frame(chain(top[at + 1 :], rows), names, needed_width, filename)
    # Files joined end to end repeat their header.
    repeats_header = pl.all_horizontal(
        pl.col(name).fill_null("").str.strip_chars_start("\ufeff") == cell.strip()
        for name, cell in zip(names, header, strict=True)
    )
    unused = [n for n, cell in zip(names, header, strict=True) if not cell.strip() and frame[n].is_null().all()]
    return frame.filter(~repeats_header).drop(unused)


def _key(name: str) -> str:
    return re.sub(r"[\s_-]+", "", name).casefold()


def _header_score(cells: Sequence[str], wanted: dict[str, str]) -> tuple[int, int]:
    """A header holds the wanted names; failing that, it is the first of the fullest rows."""
    keys = [_key(cell) for cell in cells[:MAX_COLUMNS]]
    matches = len(wanted.keys() & keys)
    return matches, 0 if matches else sum(bool(re.search(r"[^\W\d]", key)) for key in keys)


def _best_score(rows: Iterable[_Row], wanted: dict[str, str]) -> tuple[int, int]:
    return max((_header_score(cells, wanted) for _, cells in islice(rows, HEADER_SEARCH_ROWS)), default=(0, 0))


def _column_names(header: Sequence[str], wanted: dict[str, str], filename: str) -> list[str]:
    if len(header) > MAX_COLUMNS:
        raise RefusedError(f"{filename} has more than the limit of {MAX_COLUMNS:,} columns.")
    names: list[str] = []
    for number, cell in enumerate(header, start=1):
        name = wanted.get(_key(cell)) or cell.strip() or f"column {number}"
        if name in names and name in wanted.values():
            raise RefusedError(f"{filename} has two columns named {name}. Rename or remove one.")
        while name in names or name == LINE:
            name = f"{name} ({number})"
        names.append(name)
    return names


def _frame(rows: Iterator[_Row], names: list[str], needed_width: int, filename: str) -> pl.DataFrame:
    """Gather rows a chunk at a time, since Python's strings take ten times the memory of a frame's."""
    width = len(names)
    most_rows = min(MAX_ROWS, MAX_CELLS // width)
    chunks = [pl.DataFrame(schema={**dict.fromkeys(names, pl.String), LINE: pl.Int64})]
    count = 0
    while chunk := list(islice(rows, _CHUNK_CELLS // width)):
        count += len(chunk)
        if count > most_rows:
            raise RefusedError(f"{filename} has more than the limit of {most_rows:,} rows of {width} columns.")
        cells = [row if len(row) == width else _fit(row, width, needed_width, line, filename) for line, row in chunk]
        # macOS spells an accent otherwise than a keyboard does, which would make one label two.
        columns = (
            pl.Series(name, column, pl.String).str.strip_chars().str.normalize("NFC").replace("", None)
            for name, column in zip(names, zip(*cells, strict=True), strict=True)
        )
        chunks.append(pl.DataFrame([*columns, pl.Series(LINE, [line for line, _ in chunk], pl.Int64)]))
    return pl.concat(chunks, rechunk=True)


def _fit(cells: Sequence[str], width: int, needed_width: int, line: int, filename: str) -> Sequence[str]:
    if len(cells) < needed_width or "".join(cells[width:]).strip():
        cause = "Complete or remove it." if len(cells) < width else "Put quotes around values that hold the separator."
        raise RefusedError(f"{filename}, line {line}: {len(cells)} cells, where the header has {width}. {cause}")
    return [*cells[:width], *[""] * (width - len(cells))]


def _text_rows(data: bytes, filename: str, wanted: dict[str, str]) -> Iterator[_Row]:
    def split(separator: str, *, strict: bool) -> Iterator[_Row]:
        text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8-sig", newline="")
        line, row_characters, all_cells = 1, 0, 0

        def lines() -> Iterator[str]:
            """The csv module would take in a row of any length before we could count its cells."""
            nonlocal row_characters
            while piece := text.readline(MAX_ROW_CHARACTERS + 1):
                row_characters += len(piece)
                if row_characters > MAX_ROW_CHARACTERS:
                    raise RefusedError(
                        f"{filename}, line {line}: the row is longer than the limit of {MAX_ROW_CHARACTERS:,} "
                        "characters. Remove any separators at its end."
                    )
                yield piece

        reader = csv.reader(lines(), delimiter=separator, skipinitialspace=True, strict=strict)
        try:
            for cells in reader:
                all_cells += len(cells)
                if len(cells) > MAX_ROW_CELLS or all_cells > MAX_CELLS or line > MAX_LINES:
                    raise _too_much(filename, line, len(cells))
                if "".join(cells).strip():
                    yield line, cells
                line, row_characters = reader.line_num + 1, 0
        except UnicodeDecodeError:
            raise RefusedError(f'{filename} is not UTF-8 text. Save it as "CSV UTF-8" or as xlsx.') from None
        except csv.Error as error:
            raise RefusedError(f"{filename}, line {line}: the quotation marks do not pair up ({error}).") from None

    def score(separator: str) -> tuple[int, int]:
        top: list[_Row] = []
        # Under the wrong separator quotes need not pair up. A real fault is raised again by the full read.
        with suppress(RefusedError):
            top.extend(islice(split(separator, strict=False), HEADER_SEARCH_ROWS))
        return _best_score(top, wanted)

    return split(max(_SEPARATORS, key=score), strict=True)


def _too_much(filename: str, line: int, row_cells: int) -> RefusedError:
    if row_cells > MAX_ROW_CELLS:
        limit = f"{MAX_ROW_CELLS:,} cells in a row"
    else:
        limit = f"{MAX_LINES:,} lines" if line > MAX_LINES else f"{MAX_CELLS:,} cells"
    return RefusedError(f"{filename}, line {line}: this is past the limit of {limit}, empty ones included.")


def _sheet_rows(data: bytes, filename: str, wanted: dict[str, str]) -> Iterator[_Row]:
    try:
        _check_workbook_size(data, filename)
        workbook = fastexcel.read_excel(data)
        sheets = {
            name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in workbook.sheet_names
        }
    except (zipfile.BadZipFile, fastexcel.FastExcelError):
        raise RefusedError(f"{filename} cannot be opened as an xlsx workbook. Save it again, or as CSV.") from None

    def rows(name: str) -> Iterator[_Row]:
        sheet = sheets[name].fill_null("")
        return ((line, cells) for line, cells in enumerate(sheet.iter_rows(), start=1) if "".join(cells).strip())

    scores = {name: _best_score(rows(name), wanted) for name in sheets}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and any(scores[best[0]]):
        raise RefusedError(f"{filename} has the same kind of table on sheets {', '.join(best)}. Keep one to a file.")
    return rows(best[0]) if best else iter(())


def _check_workbook_size(data: bytes, filename: str) -> None:
    """A sheet is unpacked, and then held as a full rectangle, so a small file can still be too large."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > MAX_FILE_BYTES:
            raise RefusedError(f"{filename} unpacks to more than {MAX_FILE_BYTES // 1_000_000} MB. Save it as CSV.")
        cells = 0
        for member in archive.namelist():
            if "worksheets/" in member and member.endswith(".xml"):
                xml = archive.read(member)
                height = max((int(found[1]) for found in re.finditer(rb'row r="(\d{1,9})"', xml)), default=0)
                letters = {found[1] for found in re.finditer(rb'c r="([A-Z]{1,3})\d', xml)}
                widths = (sum((letter - 64) * 26**i for i, letter in enumerate(name[::-1])) for name in letters)
                cells += height * max(widths, default=0)
    if cells > MAX_CELLS:
        raise RefusedError(f"{filename} spans more than {MAX_CELLS:,} cells. Delete stray cells far from the table.")
