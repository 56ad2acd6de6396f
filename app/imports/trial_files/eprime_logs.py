"""The rows of the text log that E-Prime writes during a session."""

from collections.abc import Iterator

from app.files.table import MAX_COLUMNS, Part
from app.files.table_rows import most_cells_in
from app.imports.trial_files.json_rows import Record, parts_of_records
from ml.errors import RefusedError

_HEADER_START = "*** Header Start ***"
_HEADER_END = "*** Header End ***"
_FRAME_START = "*** LogFrame Start ***"
_FRAME_END = "*** LogFrame End ***"
# Every level has its own, and the outer ones can say that a trial is practice.
_KEPT_FOR_EACH_LEVEL = ("Procedure", "Running")


def is_eprime_log(text: str) -> bool:
    return text.lstrip().startswith(_HEADER_START)


def eprime_parts(text: str, filename: str) -> Iterator[Part]:
    """Read a row from each frame that has none inside it, with the values of the frames around it."""
    rows: list[Record] = []
    # A frame is written when it ends, so a block comes after its trials. These have its level and its first row.
    ended: list[tuple[int, int]] = []
    session: dict[str, str] = {}
    frame: dict[str, str] | None = None
    level, part, cells, most_cells = 0, -1, 0, most_cells_in(len(text))
    for line in map(str.strip, text.splitlines()):
        name, has_value, value = (piece.strip() for piece in line.partition(":"))
        if line == _HEADER_START:
            frame = session = {}
            part += 1
            ended.clear()
        elif line == _FRAME_START:
            frame = {}
        elif line == _HEADER_END:
            frame = None
        elif line == _FRAME_END and frame is not None:
            first_row = len(rows)
            while ended and ended[-1][0] > level:
                first_row = ended.pop()[1]
            if first_row == len(rows):
                rows.append((part, session | frame))
            else:
                outer = {f"{key}[{level}]" if key in _KEPT_FOR_EACH_LEVEL else key: frame[key] for key in frame}
                rows[first_row:] = [(part, outer | row) for _, row in rows[first_row:]]
            ended.append((level, first_row))
            frame = None
            cells += (len(rows) - first_row) * len(rows[-1][1])
            if cells > most_cells or len(rows[-1][1]) > MAX_COLUMNS:
                raise RefusedError(f"{filename} is past the limit of {MAX_COLUMNS:,} columns or {most_cells:,} cells.")
        elif frame is not None and has_value:
            frame[name] = value
        elif name == "Level" and value.isdecimal() and len(value) < 3:
            level = int(value)
    return parts_of_records(rows, filename, most_cells)
