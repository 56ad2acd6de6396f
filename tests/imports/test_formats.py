"""Plain tables, our own exports and model-vs-human's files."""

import io

import polars as pl
import pytest

from app.analysis.trials import SCHEMA, counted
from ml.errors import RefusedError
from tests.imports.reading import read

HEADER = "participant,condition,category,response\n"
JSPSYCH = b"""trial_type,task,stimulus,response,answer,rt
instructions,,,null,,4000
image-button-response,practice,img/a.png,1,cat,500
image-button-response,test,img/a.png,0,cat,512
image-button-response,test,img/b.png,null,dog,null
survey-text,,,"{""age"":""30""}",,900
"""


def test_ids_stay_text_and_na_is_an_answer_only_if_it_is_a_category():
    trials = read(HEADER + "007,a,NA,NA\n7,a,EU,NA\n7,a,EU,\n").trials
    assert trials.select("observer", "response", "correct").rows() == [
        ("007", "NA", True),
        ("7", "NA", False),
        ("7", None, False),
    ]
    assert read(HEADER + "1,a,cat,NA\n1,a,cat,cat\n").trials["response"].to_list() == [None, "cat"]


def test_responses_are_matched_as_typists_and_spreadsheets_spell_them():
    found = read(HEADER + "1,a,cat,Cat\n1,a,2,2.0\n1,a,cat,timeout\n")
    assert found.trials["correct"].to_list() == [True, True, False]
    assert "timeout" in found.notes


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (HEADER, "no trials"),
        ("who,category,response\n1,a,a\n", "no column named participant"),
        (HEADER + "1,a,cat,cat\n,a,cat,cat\n", "line 3: the observer is empty"),
        (HEADER + "1,Base,cat,cat\n1,base,cat,cat\n", "line 2: the condition is Base here and base elsewhere"),
        (HEADER + "1,a,cat,f\n1,a,dog,j\n", r"no response \(f, j\) is a category"),
        (HEADER + "1,a,1,0\n1,a,2,1\n", "count from 0"),
        (HEADER + "1,a\0,cat,cat\n", "the condition has a control character"),
        (HEADER + "1,a,cat,cat\n1,a,cat.,cat\n", "the category is cat here and cat. elsewhere"),
        (HEADER + "1,a,cat,cat\n1,a,ｃａｔ,cat\n", "the category is cat here"),
        (HEADER + "humans,a,1,1\n", "humans names more than one"),
        ("participant,category,response,correct\n1,a,a,1\n1,a,a,0\n", "line 3: `correct` disagrees"),
        ("participant,category,response,phase\n1,a,a,2\n", "neither training nor test"),
    ],
)
def test_what_could_be_misread_is_refused(text, cause):
    with pytest.raises(RefusedError, match=cause):
        read(text)


def test_model_vs_human_files_pair_up():
    header = "subj,Session,trial,rt,object_response,category,condition,imagename\n"
    person = header + "subject-01,1,1,0.5,oven,oven,0.90,0001_cl_s01_cr_oven_40_n04111531_14126.png\n"
    person += "subject-01,1,2,NaN,na,bird,10,0002_s5n_s01_0_bird_00_bird2-clock3.png\n"
    network = (
        header + "res_net,1,1,NaN,oven,oven,0.9,n04111531_14126.png\nres_net,1,2,NaN,bird,bird,10.0,bird2-clock3.png\n"
    )
    ours, theirs = (
        read({"noise_subject-01_session_1.csv": person}).trials,
        read({"noise_res-net_session-1.csv": network}).trials,
    )
    images = [("noise", "0.9", "n04111531_14126.png"), ("noise", "10", "bird2-clock3.png")]
    for trials in (ours, theirs):
        assert trials.select("stimulus_set", "condition", "stimulus").rows() == images
    assert ours.select("group", "response", "rt_ms").rows() == [("humans", "oven", 500), ("humans", None, None)]
    assert theirs.select("group", "kind").row(0) == ("res_net", "network")


def test_a_mapping_reads_another_tools_table():
    found = read({"s1.csv": JSPSYCH}, columns={"category": "answer"}, only=["task=test"], responses={"0": "cat"})
    assert found.trials.select("observer", "stimulus", "response", "correct").rows() == [
        ("s1", "img/a.png", "cat", True),
        ("s1", "img/b.png", None, False),
    ]
    assert found.tally.left_out["task is not test"] == 2


def test_our_export_comes_back_as_it_left(trials_of):
    trials = pl.concat(
        [
            trials_of({"007": [1, 0], "net/1": [1, 1]}, stimulus_set="polygons"),
            trials_of(
                {"sim": [1, 0]}, source="simulated", group="simulated", excluded=True, response=None, correct=False
            ),
            trials_of({"p": [1, 0]}, phase="training", block=2, test_set=None, response="NA"),
        ]
    )
    workbook = io.BytesIO()
    trials.write_excel(workbook)
    for data, name in [(trials.write_csv().encode(), "a.csv"), (workbook.getvalue(), "a.xlsx")]:
        assert read({name: data}).trials.select(*SCHEMA).rows() == trials.rows()


def test_a_cut_down_export_still_marks_simulated_observers(trials_of):
    text = trials_of({"sim": [1, 0]}, source="simulated", group="simulated").drop("group", "kind").write_csv()
    assert counted(read(text).trials)["group"].unique().to_list() == ["simulated"]


def test_a_file_given_twice_counts_once_and_sessions_add_up():
    first, second = (HEADER + "1,a,cat,cat\n").encode(), (HEADER + "1,a,cat,cat\n1,a,dog,cat\n").encode()
    found = read({"a.csv": first, "copy.csv": first, "b.csv": second})
    assert len(found.trials) == 3
    assert "copy.csv repeats a.csv" in found.notes and "several files" in found.notes


def test_the_command_prints_tables_and_maps_columns(tmp_path, run_analyse):
    path = tmp_path / "s1.csv"
    path.write_bytes(JSPSYCH)
    mapping = ["--column", "category=answer", "--only", "task=test", "--response", "0=cat"]
    assert "50.0%" in run_analyse(path, *mapping)
    for arguments, cause in [
        ([path, *mapping, "--baseline", "base"], "no condition named base"),
        ([path, "--contrast", "a,b"], "two lists"),
        ([path, "--column", "colour=x"], "the roles are"),
        ([tmp_path / "absent.csv"], "cannot be read"),
    ]:
        with pytest.raises(RefusedError, match=cause):
            run_analyse(*arguments)


def test_a_second_session_comes_after_the_first():
    sessions = [f"participant,category,response,stimulus\np1,cat,cat,{a}\np1,dog,cat,{b}\n" for a, b in ("ab", "ba")]
    trials = read({f"{number}.csv": text for number, text in enumerate(sessions)}).trials
    assert trials.select("position", "stimulus").rows() == [(1, "a"), (2, "b"), (3, "b"), (4, "a")]


def test_a_category_of_na_is_never_settled_in_silence():
    text = HEADER + "1,a,cat,cat\n1,a,NA,NA\n"
    assert "NA is taken as a category's name in 1 row" in read(text).notes
    assert read("subject,category,response,rt\n1,cat,cat,500\n1,NA,NA,NA\n").tally.left_out == {"no category": 1}
    with pytest.raises(RefusedError, match="The category is NA in 1 row"):
        read(text, columns={"category": "category"})
