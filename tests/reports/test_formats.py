import errno
import io
import json
import zipfile

import fastexcel
import pandas as pd
import polars as pl
import pytest

from app.reports.exports import formats
from app.store import trials as stored_trials
from app.store.trials import FIELDS
from tests.imports.reading import trials_in
from tests.reference_data import reference_data
from tests.reports.sample import PERSON, add_network, add_observer
from tests.studies.samples import post_trials

AWKWARD = ["007", "NA", "=1+1", "@SUM(A1)", "-10", "+", '猫, "ñ"', "<r><t>x</t></r>", "1e5", "http://a.b", "_x0041_"]


@pytest.fixture
def filled(database, study, monkeypatch):
    monkeypatch.setattr(stored_trials, "CHUNK_ROWS", 7)
    add_observer(database, study, "p001", PERSON, [0.9])
    add_observer(database, study, "p002", PERSON, exclusion="too fast")
    add_observer(database, study, "s001", PERSON, source="simulated", group="simulated")
    add_observer(database, study, "try", PERSON, source="preview", group="previews")
    add_network(database, study, "vit_small")


def get(dashboard, name, study="polygons"):
    response = dashboard.get(f"/studies/{study}/data/{name}")
    assert response.status_code == 200, response.text
    return response.content


def unzipped(data):
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return [(archive.read(name), name) for name in archive.namelist()]


def test_every_format_has_the_same_trials_and_no_preview(dashboard, filled):
    table = pl.read_parquet(get(dashboard, "parquet"))
    assert table.columns == list(FIELDS) and len(table) == 28 + 20 + 20 + 60
    assert table.select("observer", "source", "excluded").unique(maintain_order=True).rows() == [
        ("p001", "collected", False),
        ("p002", "collected", True),
        ("s001", "simulated", False),
        ("vit_small seed 0", "trained", False),
    ]
    text = get(dashboard, "csv")
    assert text.startswith(b"id,") and pl.read_csv(text, schema=table.schema).equals(table)
    assert pl.read_excel(get(dashboard, "xlsx"), drop_empty_cols=False).cast(table.schema).equals(table)


def test_an_empty_study_exports_its_header(dashboard, study):
    assert get(dashboard, "csv").decode().strip().split(",") == list(FIELDS)
    assert pl.read_parquet(get(dashboard, "parquet")).shape == (0, len(FIELDS))
    assert fastexcel.read_excel(get(dashboard, "xlsx")).sheet_names == ["trials", "codebook"]


def test_text_stays_text(dashboard):
    table = pl.DataFrame({"participant": "p1", "category": AWKWARD, "response": AWKWARD})
    assert "go" in post_trials(dashboard, "/studies/new/trials", {"a.csv": table.write_csv()}, title="Odd")
    workbook = get(dashboard, "xlsx", "odd")
    assert pl.read_excel(workbook)["category"].to_list() == AWKWARD
    assert not any(b"<f>" in content or b"hyperlink" in content for content, _ in unzipped(workbook))
    text = get(dashboard, "csv", "odd")
    guarded = [f"'{each}" if each[0] in "=@" else each for each in AWKWARD]
    assert pl.read_csv(text, infer_schema=False)["category"].to_list() == guarded
    for file in ((text, "a.csv"), (workbook, "a.xlsx")):
        assert trials_in([file])["response"].to_list() == AWKWARD


def test_too_many_rows_for_excel_are_refused(dashboard, filled, monkeypatch):
    monkeypatch.setattr(formats, "MAX_XLSX_ROWS", 127)
    response = dashboard.get("/studies/polygons/data/xlsx")
    assert response.status_code == 422 and "128 trials, and a sheet in Excel holds 127" in response.text


def test_model_vs_human_gets_counted_observers_on_the_shared_images(dashboard, filled):
    files = unzipped(get(dashboard, "model-vs-human"))
    assert [name for _, name in files] == [
        "polygons/polygons_subject-p001_session_1.csv",
        "polygons/polygons_simulated-s001_session_1.csv",
        "polygons/polygons_vit-small-seed-0_session-1.csv",
    ]
    assert files[0][0].startswith(b"subj,session,trial,rt,object_response,category,condition,imagename\n")
    ours = pl.read_parquet(get(dashboard, "parquet")).filter(~pl.col("excluded"), test_set="shared")
    fields = ("stimulus", "category", "condition", "response", "correct")
    assert trials_in(files).select(fields).equals(ours.select(fields))


def test_model_vs_humans_own_files_come_back_as_they_went_in(dashboard):
    files = {path.name: path.read_bytes() for path in sorted(reference_data("edge/trials").glob("*.csv"))}
    post_trials(dashboard, "/studies/new/trials", files, title="Edge")
    original = trials_in([(data, name) for name, data in files.items()])
    exported = unzipped(get(dashboard, "model-vs-human", "edge"))
    assert [name for _, name in exported] == [f"edge/{name}" for name in files]
    assert trials_in(exported).drop("rt_ms").equals(original.drop("rt_ms"))


def test_the_command_writes_whole_files_and_overwrites_none(cli, study, tmp_path):
    assert "Wrote out/trials.csv" in cli("export", "polygons", "--out", "out/trials.csv").stdout
    assert "already there" in cli("export", "polygons", "--out", "out/trials.csv").stderr
    assert "no counted observer" in cli("export", "polygons", "--out", "out", "--format", "model-vs-human").stderr
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["trials.csv"]


def test_a_cell_that_excel_would_cut_is_refused(dashboard):
    rows = f"participant,category,response,stimulus\np1,cat,cat,a\np1,dog,cat,{'x' * 40_000}\n"
    assert "go" in post_trials(dashboard, "/studies/new/trials", {"a.csv": rows}, title="Long")
    response = dashboard.get("/studies/long/data/xlsx")
    assert response.status_code == 422 and "The stimulus of trial 2 is longer than the 32,767" in response.text


@pytest.mark.parametrize(
    ("categories", "wrong"),
    [
        (("1", "3"), "none of these"),
        (("1", "3"), "NA"),
        (("1", "3"), "1"),
        (("NA", "dog"), "NA"),
        (("07", "7.5"), "07"),
    ],
)
def test_model_vs_humans_loader_gets_our_accuracy_whatever_the_labels(dashboard, categories, wrong):
    first, second = categories
    rows = f"participant,stimulus,category,response\np1,a,{first},{first}\np1,b,{second},{wrong}\n"
    assert "go" in post_trials(dashboard, "/studies/new/trials", {"a.csv": rows}, title="Labels")
    files = unzipped(get(dashboard, "model-vs-human", "labels"))
    # It reads each file with pandas' defaults, and compares these two columns.
    theirs = pd.read_csv(io.BytesIO(files[0][0]))
    assert (theirs["object_response"] == theirs["category"]).tolist() == [True, False]
    assert trials_in(files).select("category", "correct").rows() == [(first, True), (second, False)]


def test_a_full_disk_is_named_as_the_cause(dashboard, filled, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(formats, "as_csv", full)
    for accept in ("*/*", "application/x-ndjson"):
        answer = dashboard.get("/studies/polygons/data/csv", headers={"Accept": accept})
        assert "No space left on device" in json.loads(answer.text.splitlines()[-1])["detail"]
