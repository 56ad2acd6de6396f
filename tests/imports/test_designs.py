"""Designs that labs run, in which a column's name or a file's name could mislead."""

import pytest

from ml.errors import RefusedError
from tests.imports.reading import read

MAPPED = {"columns": {"category": "animal"}}


def people(found):
    return found.trials["observer"].unique(maintain_order=True).to_list()


def session(header, *rows):
    return "\n".join([header, *rows, ""])


@pytest.mark.parametrize(
    ("column", "by_person", "trials"),
    [
        ("training", {"p1": "yes " * 4, "p2": "no " * 4}, 8),
        ("trial_type", {"p1": "training transfer " * 4}, 8),
        ("part", {"p1": "pre_training " * 4 + "post_training " * 4}, 8),
        ("part", {"p1": ("training " * 4 + "test " * 4) * 2}, 8),
        ("part", {"p1": "practice " * 2 + "test " * 4, "p2": "practice " * 2}, 4),
    ],
    ids=["between people", "shuffled", "before and after", "blocks in turn", "someone stopped"],
)
def test_a_condition_called_training_is_not_practice(column, by_person, trials):
    rows = [f"{who},{each},cat,cat" for who, own in by_person.items() for each in own.split()]
    assert len(read(session(f"participant,{column},category,response", *rows)).trials) == trials
    assert len(read(session(f"participant,{column},animal,response", *rows), **MAPPED).trials) == trials


def test_a_plain_tables_own_phase_is_believed():
    rows = [f"p1,test,{kind},cat,cat" for kind in ["training"] * 4 + ["transfer"] * 4]
    assert len(read(session("participant,phase,trial_type,category,response", *rows)).trials) == 8


def test_each_file_can_have_its_own_names_and_units():
    files = {
        "a.csv": session(
            "participant,subject_nr,category,response,rt_ms", "lab1-1,1,cat,cat,500", "lab2-1,1,cat,cat,600"
        ),
        "b.csv": session("subject,category,response,rt", "s1,cat,cat,0.7", "s2,cat,cat,0.8"),
        "c.csv": session("observer,category,response,rt", "o1,cat,cat,900"),
    }
    assert people(read(files)) == ["lab1-1", "lab2-1", "s1", "s2", "o1"]
    del files["a.csv"]
    files["d.csv"] = session("participant,category,response,rt_ms", "p1,cat,cat,500")
    assert read(files).trials["rt_ms"].to_list() == [700, 800, 900, 500]


def test_a_subject_who_is_photographed_did_not_answer():
    text = session("subject,animal,response", *(f"face{number % 3},cat,cat" for number in range(9)))
    assert people(read({"p1.csv": text, "p2.csv": text}, **MAPPED)) == ["p1", "p2"]
    with pytest.raises(RefusedError, match="changes from row to row"):
        read(text, **MAPPED)


def test_a_header_before_each_block_does_not_split_a_person():
    assert people(read({"p1.csv": session("animal,response", "cat,cat") * 3}, **MAPPED)) == ["p1"]
    with_id = session("trial_type,trial_index,participant,animal,response", "x,0,7,cat,cat") * 3
    assert people(read({"p1.csv": with_id}, **MAPPED)) == ["p1"]
    assert len(people(read({"all.csv": with_id}, namesakes="separate", **MAPPED))) == 3


@pytest.mark.parametrize("path", ["data/{}/sub-{}/trials.csv", "data/{}/{}.csv"])
def test_people_in_files_of_one_name_stay_apart(path):
    files = {
        path.format(group, number): session("participant,animal,response", f"{group}{number},cat,cat")
        for group in ("young", "old")
        for number in (1, 2)
    }
    assert len(people(read(files, **MAPPED))) == 4


def test_a_filter_does_not_change_who_answered():
    files = {
        f"{day}.csv": session("participant,category,response", f"p1,cat,{day}", "p1,dog,dog") for day in ("cat", "dog")
    }
    assert people(read(files, only=["category"])) == ["p1"]


def test_perfect_people_with_a_default_id_are_not_copies():
    text = session("participant,animal,response", "001,cat,cat", "001,dog,dog")
    assert people(read({"a.csv": text, "b.csv": text}, **MAPPED)) == ["a", "b"]
    with_errors = text + "001,cat,dog\n" * 3
    assert people(read({"a.csv": with_errors, "a (1).csv": with_errors}, **MAPPED)) == ["a"]


def test_naming_one_column_does_not_hide_who_is_a_network_or_excluded():
    header = "participant,kind,excluded,condition,category,answer"
    found = read(
        session(header, "p1,human,true,a,cat,cat", "net,network,false,b,cat,cat"), columns={"response": "answer"}
    )
    assert found.trials.select("kind", "excluded").rows() == [("human", True), ("network", False)]
    assert "called condition is read only if you choose it" in found.notes


@pytest.mark.parametrize(
    ("shown", "images"),
    [
        ({"p1": "img/cat0.jpg", "p2": "cat0.jpg", "p3": "Cat0"}, 1),
        ({"p1": "intact/cat0.jpg", "p2": "scrambled/cat0.jpg", "p3": "cat0.jpg"}, 3),
        ({"p1": "cat0.jpg blur/cat0.jpg"}, 2),
    ],
)
def test_an_image_is_one_with_and_without_its_folders(shown, images):
    rows = [f"{who},{name},cat,cat" for who, own in shown.items() for name in own.split()]
    assert read(session("participant,stimulus,category,response", *rows)).trials["stimulus"].n_unique() == images
