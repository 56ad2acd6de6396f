"""Filters, keys, times, people and sets, whichever tool wrote the files."""

import csv
import io
import json
import tarfile

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from app.imports.trial_files.mapping import Mapping, from_toml, to_toml
from ml.errors import RefusedError
from tests.imports.reading import read
from tests.reference_data import reference_data
from tests.studies.samples import zipped

HEADER = "participant,category,response"
BLOCKS = f"{HEADER},block,note\np,cat,cat,1,\np,cat,dog,2.0,late\np,dog,dog,3,\np,dog,dog,2,late\n"


@pytest.mark.parametrize(
    ("only", "scores"),
    [
        (["block=1", "block=2"], [1, 0, 1]),
        (["block!=1", "block!=3"], [0, 1]),
        (["note"], [0, 1]),
        (["note="], [1, 1]),
        (["Block=1", "note="], [1]),
    ],
)
def test_filters(only, scores):
    assert read(BLOCKS, only=only).scores == scores


@pytest.mark.parametrize(
    ("mapping", "cause"),
    [
        ({"only": ["blok=1"]}, "no column named blok"),
        ({"only": ["block=9"]}, "4 left out: block is not 9"),
        ({"columns": {"correct": "note"}}, r"line 3 \(and 1 more\): `note` is neither true nor false"),
        ({"patterns": {"category": "("}}, "not a regular expression"),
    ],
)
def test_a_mapping_that_does_not_fit_is_refused(mapping, cause):
    with pytest.raises(RefusedError, match=cause):
        read(BLOCKS, **mapping)


def test_a_meaning_for_a_key_that_nobody_pressed_is_noted():
    found = read(f"{HEADER}\np,cat,f\np,dog,k\np,dog,dog\n", responses={"f": "cat", "j": "dog"})
    assert 'Nobody gave the response "j"' in found.notes and "naming no category (k)" in found.notes


def test_keys_can_differ_by_group():
    text = f"{HEADER},hand\na,cat,f,left\nb,cat,j,right\nc,cat,f,right\n"
    meanings = {"left": {"f": "cat", "j": "dog"}, "right": {"f": "dog", "j": "cat"}}
    assert read(text, columns={"key_group": "hand"}, responses_for=meanings).scores == [1, 1, 0]


def test_a_right_key_for_each_trial_gives_categories():
    text = "who,animal,key,right\na,cat,f,f\na,dog,f,j\nb,cat,j,j\nb,dog,f,f\n"
    found = read(text, columns={"observer": "who", "category": "animal", "response": "key", "expected": "right"})
    assert found.trials["response"].to_list() == ["cat", "cat", "cat", "dog"]


def test_a_wrong_answer_of_which_nothing_is_known_is_not_a_missing_one():
    found = read("participant,category,correct\np,cat,1\np,cat,0\np,dog,\n")
    assert found.trials["response"].to_list() == ["cat", "a wrong answer", None]


def test_a_category_or_a_person_can_be_a_part_of_a_path():
    files = {f"lab_P{n}_day{day}.csv": f"image,key\nimg/cat/{n}{day}.png,cat\n" for n in (1, 2) for day in (1, 2)}
    patterns = {"category": r"img/(\w+)/", "observer": r"_(P\d)"}
    found = read(files, columns={"category": "image", "response": "key", "stimulus": "image"}, patterns=patterns)
    assert found.trials["observer"].to_list() == ["P1", "P1", "P2", "P2"] and all(found.scores)


@pytest.mark.parametrize(
    ("column", "cells", "times_ms"),
    [
        ("rt_ms", ["612,5", "n/a", "slow", "-1"], [612.5, None, None, None]),
        ("rt_ms", ["612", "1,234"], [612, 1234]),
        ("rt", ["0,5", "1,250"], [500, 1250]),
        ("rt", ["480", "20"], [480, 20]),
        ("rt_s", ["45", "60"], [45_000, 60_000]),
    ],
)
def test_response_times(column, cells, times_ms):
    found = read(f"participant;category;response;{column}\n" + "".join(f"p;a;a;{cell}\n" for cell in cells))
    assert found.trials["rt_ms"].to_list() == times_ms
    assert ("(slow, -1): trials.csv, line 4 (and 1 more)" in found.notes) == ("slow" in cells)


def test_a_short_first_block_is_pointed_out():
    text = "trial_type,trial_index,block,animal,response\n" + "".join(f"x,1,{n},cat,cat\n" for n in (0, 1, 1, 2, 2))
    assert "block=0 has 1" in read(text, columns={"category": "animal"}).notes


def test_a_task_that_is_all_called_training_is_kept():
    found = read("task,animal,response\ntraining,cat,cat\n", columns={"category": "animal"})
    assert found.scores == [1] and "Every answer looks like practice" in found.notes


def test_one_id_in_two_files_is_one_person_unless_the_user_says_otherwise():
    files = {"a.csv": f"{HEADER}\n1,cat,cat\n", "b.csv": f"{HEADER}\n1.0,dog,dog\n"}
    assert read(files).trials["observer"].to_list() == ["1", "1"]
    assert read(files, namesakes="separate").trials["observer"].to_list() == ["1", "1 (2)"]


def test_a_file_of_many_people_is_never_one_observer():
    text = "subject,animal,response\na,cat,cat\nb,cat,dog\n"
    assert read(text, columns={"category": "animal"}).trials["observer"].to_list() == ["a", "b"]


def test_a_copy_under_another_persons_name_is_known_by_its_times():
    timed, untimed = "animal,response,rt\ncat,cat,512\ncat,cat,640\n", "animal,response\ncat,cat\n"
    assert len(read({"p1.csv": timed, "p2.csv": timed}, columns={"category": "animal"}).trials) == 2
    assert len(read({"p1.csv": untimed, "p2.csv": untimed}, columns={"category": "animal"}).trials) == 2


def test_a_whole_file_with_another_column_is_not_taken_for_an_aborted_one():
    files = {"a.csv": "animal,key.keys\ncat,cat\n", "b.csv": "animal,key_2.keys\ndog,dog\n"}
    with pytest.raises(RefusedError, match=r"b\.csv: there is no column named key\.keys"):
        read(files, columns={"category": "animal", "response": "key.keys"})


def test_only_a_files_last_row_may_be_cut_short():
    assert read(f"{HEADER}\np,cat,cat\np,dog").tally.left_out == {"cut short, at the end of a file": 1}
    with pytest.raises(RefusedError, match="line 2: 2 cells"):
        read(f"{HEADER}\np,dog\np,cat,cat\n")


def test_all_unreadable_files_are_named_at_once():
    with pytest.raises(RefusedError, match=r"(?s)a\.json, line 1: the JSON is broken.*b\.xls is not.*c\.json is JSON"):
        read({"a.json": '[{"a": 1', "b.xls": "", "c.json": '[{"a":' + "[" * 100_000, "d.csv": BLOCKS})


def theirs(observer, images):
    rows = "".join(f"{observer},{image[:3]},{image[:3]},{image}.png\n" for image in images)
    return "subj,object_response,category,imagename\n" + rows


def test_people_and_networks_on_the_same_images_are_one_set_whatever_it_is_called():
    files = {
        "colour-experiment_subject-01_session_1.csv": theirs("subject-01", ["cat1", "dog1"]),
        "colour_res_net_session-1.csv": theirs("res_net", ["cat1", "dog1"]),
        "sketch_res_net_session-1.csv": theirs("res_net", ["cat2", "dog2"]),
    }
    assert read(files).trials["stimulus_set"].to_list() == ["colour-experiment"] * 4 + ["sketch"] * 2
    assert read(files, sets="separate").trials["stimulus_set"].n_unique() == 3


def test_a_plain_table_joins_a_set_only_if_it_has_its_images():
    people = {"edge_subject-01_session_1.csv": theirs("subject-01", ["cat1", "dog1"])}
    for number, sets in ((1, {"edge"}), (2, {"edge", "unnamed"})):
        plain = f"{HEADER},stimulus\np,cat,cat,cat{number}.png\np,dog,dog,dog{number}.png\n"
        assert set(read(people | {"mine.csv": plain}).trials["stimulus_set"]) == sets


def test_files_with_no_category_in_common_are_asked_about():
    files = {"pets.csv": f"{HEADER}\na,cat,cat\na,dog,dog\n", "cars.csv": f"{HEADER}\nb,bus,bus\nb,van,van\n"}
    with pytest.raises(RefusedError, match="no category in common"):
        read(files)
    assert read(files, sets="separate").trials["stimulus_set"].to_list() == ["cat, dog"] * 2 + ["bus, van"] * 2
    assert read(files, sets="join").trials["stimulus_set"].n_unique() == 1


def test_the_benchmarks_seventeen_sets_stay_seventeen():
    with tarfile.open(reference_data("recognition") / "trials.tar.xz") as archive:
        files = {each.name: archive.extractfile(each).read() for each in archive if each.name.endswith(".csv")}
    found = read({"raw-data.zip": zipped(files)})
    assert found.trials["stimulus_set"].n_unique() == 17 and not found.tally.left_out


TRIAL = st.tuples(st.sampled_from(["cat", "dog"]), st.sampled_from(["cat", "dog", None]), st.integers(200, 2000))


@settings(derandomize=True, max_examples=40, deadline=None)
@given(
    st.lists(st.lists(TRIAL, max_size=3), min_size=1, max_size=3),
    st.sampled_from(["json", ",", ";", "\t"]),
    st.randoms(),
)
def test_any_session_reads_back_in_any_layout(people, layout, chance):
    files, expected = {}, []
    for number, trials in enumerate(people):
        keys = dict(zip(["cat", "dog"], chance.sample(["f", " "], 2), strict=True))
        trials = [("cat", "cat", 100 + number), ("dog", "dog", 100), *trials]
        rows = [{"trial_type": "instructions", "rt": 9000}]
        for task, (animal, answer, rt) in [("practice", trials[0]), *(("test", each) for each in trials)]:
            shared = {"trial_type": "image-keyboard-response", "animal": animal}
            rows.append(shared | {"task": "fixation", "response": None, "rt": None})
            rows.append(shared | {"task": task, "response": keys.get(answer), "rt": rt, "correct": answer == animal})
        expected += [(f"p{number}", animal, answer, answer and rt) for animal, answer, rt in trials]
        text = io.StringIO(json.dumps(rows) if layout == "json" else "")
        if layout != "json":
            writer = csv.DictWriter(text, chance.sample(sorted(rows[-1]), 6), delimiter=layout)
            writer.writeheader()
            writer.writerows({name: "null" if value is None else value for name, value in row.items()} for row in rows)
        files[f"p{number}.txt"] = text.getvalue().encode(chance.choice(["utf-8", "utf-8-sig", "utf-16"]))
    found = read(files, columns={"category": "animal"})
    assert found.trials.select("observer", "category", "response", "rt_ms").rows() == expected


NAME = st.text('ab "=.\\é', min_size=1, max_size=5)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(NAME, max_size=2), st.dictionaries(NAME, NAME, max_size=2))
def test_a_mapping_is_saved_whole(names, meanings):
    mapping = Mapping(columns={"response": names}, only=names, responses=meanings, responses_for={"a": meanings})
    assert from_toml(to_toml(mapping).encode(), "mapping.toml") == mapping


def test_a_column_that_marks_only_right_answers_does_not_make_everyone_perfect():
    found = read(
        "shown,key,score\ncat,f,1\ndog,j,1\ncat,j,\n",
        columns={"category": "shown", "response": "key", "correct": "score"},
    )
    assert found.scores == [1, 1, 0] and found.trials["response"][2] == "dog" and "never says wrong" in found.notes


@pytest.mark.parametrize(
    ("lists", "trials"),
    [
        ({"p1": "prac 1 1", "p2": "prac 2 2", "p3": "prac"}, 4),
        ({"p1": "practice rest practice", "p2": "practice rest rest"}, 6),
        ({"p1": "practice practice", "p2": "rest rest"}, 4),
    ],
)
def test_the_word_practice_in_any_column_counts_only_if_those_rows_come_first(lists, trials):
    rows = "".join(f"{who},{each},cat,cat\n" for who, own in lists.items() for each in own.split())
    assert len(read("participant,list,category,response\n" + rows).trials) == trials


@pytest.mark.parametrize(
    "text",
    [
        HEADER + "".join(f",x{number}" for number in range(3000)) + "\n" + "p,a,a\n" * 2000,
        "[" + ",".join(f'{{"k{number}":1}}' for number in range(3000)) + "]",
    ],
    ids=["CSV", "JSON"],
)
def test_a_small_file_cannot_spread_into_millions_of_empty_cells(text):
    with pytest.raises(RefusedError, match="columns for its size"):
        read(text)


def test_a_key_that_was_forgotten_is_asked_about():
    with pytest.raises(RefusedError, match="No response stands for dog, and j stands for nothing"):
        read("animal,response\ncat,f\ndog,j\n", columns={"category": "animal"}, responses={"f": "cat"})
