import csv
import io

import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from app.files import table, table_rows
from app.files.table import LINE, read_table
from app.files.text import as_text
from ml.errors import RefusedError

WANTED = ("participant", "response")
ROWS = [("007", "NA"), ("p2", None)]


def workbook(**sheets):
    buffer = io.BytesIO()
    with xlsxwriter.Workbook(buffer) as book:
        for name, cells in sheets.items():
            sheet = book.add_worksheet(name)
            for place, row in cells.items():
                sheet.write_row(place, row)
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("participant,response\n007,NA\np2,\n", [2, 3]),
        ("\ufeffParticipant;RESPONSE\r\n007;NA\r\np2;\r\n", [2, 3]),
        ("participant\tresponse\r007\tNA\rp2\t", [2, 3]),
        ("Pilot, day 1, room 2\n\nparticipant;response\n;\n007;NA\n\np2;\n", [5, 7]),
        ('sep=,\n participant , response,\n007, "NA",\np2,,\n', [3, 4]),
        ("participant,response\n007,NA\n\ufeffparticipant,response\np2,\n", [2, 4]),
        ('participant,response,note\n007,NA,"two\nlines"\np2,\n', [2, 4]),
    ],
)
def test_files_as_people_save_them_read_like_the_clean_one(text, lines):
    frame = read_table(text.encode(), "trials.csv", WANTED)
    assert frame.select(WANTED).rows() == ROWS
    assert frame[LINE].to_list() == lines


def test_a_workbook_keeps_text_and_row_numbers():
    cells = {"B3": ["Pilot"], "B5": ["Participant", "Response"], "B6": ["007", "NA"], "B8": [12, 0.5]}
    frame = read_table(workbook(notes={"A1": ["About"]}, data=cells), "trials.XLSX", WANTED)
    assert frame.rows() == [("007", "NA", 6), ("12", "0.5", 8)]


def test_the_header_is_found_with_no_names_to_look_for():
    frame = read_table(b"Pilot\nWho;Key.resp;RT\na;b;0,5\n", "trials.csv")
    assert frame.columns == ["Who", "Key.resp", "RT", LINE]


@pytest.mark.parametrize(
    ("data", "name", "cause"),
    [
        (b"", "a.csv", "is empty"),
        (b"participant,answer\n1,2\n", "a.csv", "no column named response. Its columns are: participant, answer"),
        (b"participant,response,Response\n", "a.csv", "two columns named response"),
        (b"participant,response\n1,2,3\n", "a.csv", "line 2: 3 cells"),
        (b"participant,response\n1,2\n1", "a.csv", "line 3: 1 cells"),
        (b'participant,response\n1,"2\n1,3\n', "a.csv", "line 2: the quotation marks"),
        (b"participant,response\n\x81\x8d,2\n", "a.csv", "not text in UTF-8"),
        (b"participant,response\n", "a.xlsx", "cannot be opened"),
        (b"", "a.xls", "not a CSV, TSV or xlsx"),
        (workbook(a={"A1": WANTED}, b={"A1": WANTED}), "a.xlsx", "sheets a, b"),
        (workbook(a={"A1": WANTED, "XFD1000000": ["x"]}), "a.xlsx", "stray cells"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_refusals_name_the_cause(data, name, cause):
    with pytest.raises(RefusedError, match=cause):
        read_table(data, name, WANTED)


def test_too_many_rows_are_refused(monkeypatch):
    monkeypatch.setattr(table, "MAX_ROWS", 2)
    with pytest.raises(RefusedError, match="limit of 2 rows"):
        read_table(b"participant,response\n" + b"1,2\n" * 3, "a.csv", WANTED)


CELL = st.text('ab07é,;\t"\n ', min_size=1, max_size=6).map(str.strip).filter(bool)


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.lists(st.tuples(CELL, CELL), max_size=5), st.sampled_from(",;\t"))
def test_whatever_is_written_is_read_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([WANTED, *rows])
    assert read_table(text.getvalue().encode(), "a.csv", WANTED).drop(LINE).rows() == rows


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("p1,cat" + "," * 10_000_000, "line 2: the row is longer than the limit"),
        ("p1,cat" + ',"\n"' * 600_000, "line 2: the row is longer than the limit"),
        ("p1,cat" + "," * 20_000, "line 2: this is past the limit of 16,384 cells in a row"),
        ("p1,cat\n" + ("," * 16_000 + "\n") * 70, "past the limit of 1,000,000 cells"),
        ("p1,cat" + "\n" * 2000, "past the limit of 1,000 lines"),
    ],
    ids=["commas", "quoted lines", "cells", "empty rows", "empty lines"],
)
def test_empty_cells_and_lines_count_towards_the_limits(monkeypatch, rows, cause):
    monkeypatch.setattr(table_rows, "MAX_CELLS", 1_000_000)
    monkeypatch.setattr(table_rows, "MAX_LINES", 1000)
    with pytest.raises(RefusedError, match=cause):
        table.read_table(f"participant,category\n{rows}".encode(), "a.csv", ["participant"])


def test_an_accent_is_one_label_however_it_was_typed():
    rows = "participant,condition\np1,flou\u00e9\np1,floue\u0301\n"
    assert table.read_table(rows.encode(), "a.csv")["condition"].to_list() == ["flou\u00e9"] * 2


LETTERS = st.text("abc, 1éèüñøÅµ±§°€→猫кот😀", max_size=40)


@settings(derandomize=True, max_examples=200, deadline=None)
@given(LETTERS, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_unicode_is_never_taken_for_another_encoding(text, encoding):
    assert as_text(text.encode(encoding), "a.csv") == text


def test_a_western_windows_file_keeps_its_accents():
    table = read_table("participant;response\nMüller;flouè\n".encode("cp1252"), "a.csv", WANTED)
    assert table.select(WANTED).rows() == [("Müller", "flouè")]


def test_a_cell_can_be_longer_than_pythons_default_limit():
    table = read_table(f'participant,response\np1,"{"x" * 200_000}"\n'.encode(), "a.csv", WANTED)
    assert len(table["response"][0]) == 200_000


def test_a_later_header_may_have_its_columns_in_another_order():
    text = "participant,response,rt\np1,cat,1\nrt,response,participant,age\n2,dog,p2,30\n"
    assert read_table(text.encode(), "a.csv", WANTED).select(WANTED).rows() == [("p1", "cat"), ("p2", "dog")]


def test_a_value_that_is_a_known_name_does_not_make_a_header():
    assert read_table(b"who,task,pick\na,response,cat\n", "a.csv", optional=WANTED).columns[:2] == ["who", "task"]
