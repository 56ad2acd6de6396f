"""The rows of a text file or an xlsx workbook, within limits."""

import csv
import io
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import islice

import fastexcel

from app.files.headers import SEARCH_ROWS, Header, find_header, usual_width_of
from ml.errors import RefusedError

MAX_FILE_BYTES = 500_000_000
MAX_CELLS = 50_000_000
# Empty cells and lines count towards these, since they take as long to read. The first is Excel's width.
MAX_ROW_CELLS = 16_384
MAX_ROW_CHARACTERS = 2_000_000
MAX_LINES = 6_000_000

# A table's gaps are filled in, so a small file of wide and nearly empty rows could take gigabytes.
MAX_CELLS_PER_BYTE = 10
CELLS_FOR_ANY_FILE = 2_000_000

_SEPARATORS = ",;\t|"

# A row's line in its file, counted from 1, and its cells.
Row = tuple[int, Sequence[str]]

csv.field_size_limit(MAX_ROW_CHARACTERS)


def most_cells_in(size_bytes: int) -> int:
    return min(MAX_CELLS, max(CELLS_FOR_ANY_FILE, MAX_CELLS_PER_BYTE * size_bytes))


def text_rows(text: str, filename: str, known_keys: frozenset[str]) -> Iterator[Row]:
    # As bytes, because io.StringIO would hold four for each character.
    data = text.encode()
    tops: dict[str, list[Sequence[str]]] = {}

    def header_under(separator: str) -> Header:
        top = tops[separator] = []
        # Under the wrong separator quotes need not pair up. A real fault is raised again by the full read.
        with suppress(RefusedError):
            rows = _split(data, filename, separator, is_padded=separator == " ", strict=False)
            top.extend(cells for _, cells in islice(rows, SEARCH_ROWS))
        return find_header(top, known_keys)

    headers = {separator: header_under(separator) for separator in _SEPARATORS}
    separator = max(headers, key=lambda each: (headers[each][:3], usual_width_of(tops[each])))
    if not headers[separator].has_known_names:
        # Names and values can hold spaces, so these separate only where nothing else does.
        headers[" "] = header_under(" ")
        if headers[" "][:2] > headers[separator][:2]:
            separator = " "
    header = tops[separator][headers[separator].row_index] if tops[separator] else ()
    # Unless the header has spaces after its separators, a space is a value: the space bar, for one.
    is_padded = separator == " " or any(cell.startswith(" ") and cell.strip() for cell in header[1:])
    return _split(data, filename, separator, is_padded=is_padded, strict=True)


def _split(data: bytes, filename: str, separator: str, *, is_padded: bool, strict: bool) -> Iterator[Row]:
    text = io.TextIOWrapper(io.BytesIO(data), encoding="utf-8", newline="")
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
            yield piece.strip() + "\n" if separator == " " else piece

    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=is_padded, strict=strict)
    try:
        for cells in reader:
            all_cells += len(cells)
            if len(cells) > MAX_ROW_CELLS or all_cells > MAX_CELLS or line > MAX_LINES:
                raise _too_much(filename, line, len(cells))
            if "".join(cells).strip():
                yield line, cells
            line, row_characters = reader.line_num + 1, 0
    except csv.Error as error:
        raise RefusedError(f"{filename}, line {line}: the quotation marks do not pair up ({error}).") from None


def _too_much(filename: str, line: int, row_cells: int) -> RefusedError:
    if row_cells > MAX_ROW_CELLS:
        limit = f"{MAX_ROW_CELLS:,} cells in a row"
    else:
        limit = f"{MAX_LINES:,} lines" if line > MAX_LINES else f"{MAX_CELLS:,} cells"
    return RefusedError(f"{filename}, line {line}: this is past the limit of {limit}, empty ones included.")


def sheet_rows(data: bytes, filename: str, known_keys: frozenset[str]) -> Iterator[Row]:
    try:
        _check_workbook_size(data, filename)
        workbook = fastexcel.read_excel(data)
        sheets = {
            name: workbook.load_sheet(name, header_row=None, skip_rows=0, dtypes="string").to_polars()
            for name in workbook.sheet_names
        }
    except zipfile.BadZipFile, fastexcel.FastExcelError:
        raise RefusedError(f"{filename} cannot be opened as an xlsx workbook. Save it again, or as CSV.") from None

    def rows(name: str) -> Iterator[Row]:
        sheet = sheets[name].fill_null("")
        return ((line, cells) for line, cells in enumerate(sheet.iter_rows(), start=1) if "".join(cells).strip())

    def likeness(rows: Iterable[Row]) -> tuple[bool, bool, int]:
        header = find_header([cells for _, cells in islice(rows, SEARCH_ROWS)], known_keys)
        # Two sheets with known names are both tables of this kind, whatever else they hold.
        return (True, True, 0) if header.has_known_names else header[:3]

    scores = {name: likeness(rows(name)) for name in sheets}
    best = [name for name, score in scores.items() if score == max(scores.values())]
    if len(best) > 1 and scores[best[0]][2] >= 0:
        raise RefusedError(f"{filename} has the same kind of table on sheets {', '.join(best)}. Keep one to a file.")
    return rows(best[0]) if best else iter(())


def _check_workbook_size(data: bytes, filename: str) -> None:
    """Refuse a workbook that is too large once its sheets are unpacked and held as full rectangles."""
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
