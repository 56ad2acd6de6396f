"""Invented sessions, laid out as each tool writes them."""

import json

import pytest

from ml.errors import RefusedError
from tests.imports.reading import read
from tests.studies.samples import zipped

KEYS = {"f": "cat", "j": "dog"}
ANIMAL = {"category": "animal"}


def table(*rows, separator=","):
    return "\n".join(row.replace(" | ", separator) for row in rows) + "\n"


def jspsych(*rows):
    return json.dumps([{"trial_index": index, "time_elapsed": index} | row for index, row in enumerate(rows)])


def screen(animal, response, **more):
    rt = None if response is None else 500
    return {"trial_type": "html-keyboard-response", "animal": animal, "response": response, "rt": rt} | more


def test_jspsychs_fixation_crosses_are_not_time_outs():
    shown = [("cat", "f"), ("dog", None), ("dog", "j"), ("cat", "j")]
    rows = [
        row
        for number, (animal, key) in enumerate(shown)
        for row in (screen(animal, None, stimulus="+"), screen(animal, key, stimulus=f"<img\nsrc={number}>"))
    ]
    found = read({"p.json": jspsych(*rows)}, columns=ANIMAL, responses=KEYS)
    assert (found.scores, found.tally.unanswered) == ([1, 0, 1, 0], 1)
    assert found.trials["rt_ms"].to_list() == [500, None, 500, 500]


def test_time_outs_that_a_script_labels_are_still_trials():
    rows = [*[screen("cat", "f", type="hit", correct=True)] * 5, screen("cat", None, type="too slow", correct=False)]
    assert read({"p.json": jspsych(*rows)}, columns=ANIMAL).scores == [1] * 5 + [0]


def test_many_unanswered_rows_that_nothing_explains_are_asked_about():
    files = {"p.json": jspsych(*[screen("cat", None), screen("cat", "f")] * 10)}
    with pytest.raises(RefusedError, match="10 of the 20 rows with a category have no answer"):
        read(files, columns=ANIMAL, responses=KEYS)
    assert read(files, columns=ANIMAL, responses=KEYS, no_answer="skip").scores == [1] * 10
    assert read(files, columns=ANIMAL, responses=KEYS, no_answer="wrong").scores == [0, 1] * 10


@pytest.mark.parametrize("cell", ['" "', " "], ids=["as written", "saved by Excel"])
@pytest.mark.parametrize("key", [" ", "space", "Spacebar"])
def test_jspsychs_space_bar_is_a_key(cell, key):
    text = f"trial_type,trial_index,animal,response,rt\nx,0,cat,{cell},1\nx,1,dog,j,1\n"
    assert read(text, columns=ANIMAL, responses={key: "cat", "j": "dog"}).scores == [1, 1]


def test_jspsych_6_has_key_codes():
    text = "trial_type,trial_index,animal,key_press\nx,0,cat,70\nx,1,dog,32\nx,2,dog,null\n"
    for responses in ({"f": "cat", "space": "dog"}, {"70": "cat", "32": "dog"}):
        assert read(text, columns=ANIMAL, responses=responses).scores == [1, 1, 0]
    assert read("trial_type,trial_index,animal,key_press\nx,0,1,49\nx,1,2,49\n", columns=ANIMAL).scores == [1, 0]


def test_jspsychs_practice_is_found_though_its_columns_are_named_as_ours():
    rows = [("practice", "low", "cat,dog"), ("test", "low", "dog,dog"), ("test", "high", "cat,dog")]
    text = "trial_type,trial_index,subject,task,blur,category,response\n"
    text += "".join(f"x,{n},s1,{task},{blur},{response}\n" for n, (task, blur, response) in enumerate(rows))
    assert read(text).scores == [1, 0]
    assert read(text, columns={"condition": "blur"}).trials["condition"].to_list() == ["low", "high"]
    assert read(text, keep_practice=True).scores == [0, 1, 0]
    assert read(text, only=["task=practice", "task=test"]).scores == [0, 1, 0]


def test_jatos_has_a_person_to_a_line_or_to_a_folder():
    first, second = jspsych(screen("cat", "f")), jspsych(screen("dog", "f"))
    joined = read({"results": f"{first}{second}\n{second}\n"}, columns=ANIMAL, responses=KEYS)
    assert joined.trials["observer"].to_list() == ["results #1", "results #1", "results #2"]
    archive = {"metadata.json": "{}", "study_result_7/comp-result_1/data.txt": first}
    archive |= {"study_result_7/comp-result_2/data.txt": second, "study_result_9/comp-result_3/data.txt": "["}
    archive |= {"study_result_8/comp-result_4/data.txt": jspsych(screen("dog", "j"))}
    found = read({"results.jrzip": zipped(archive)}, columns=ANIMAL, responses=KEYS)
    assert found.trials["observer"].to_list() == ["study_result_7", "study_result_7", "study_result_8"]


@pytest.mark.parametrize("time_out", ["None", ""], ids=["desktop", "Pavlovia"])
def test_psychopy(time_out):
    text = table(
        "animal,prac_loop.thisTrialN,trials.thisTrialN,welcome.keys,key.keys,key.corr,key.rt,participant,",
        ",,,space,,,,04,",
        "cat,0,,,j,0,0.9,04,",
        "cat,,0,,['f'],1,[0.5],04,",
        f"dog,,1,,{time_out},0,,04,",
        "dog,,2,,j,1,0.75,04,",
    )
    found = read(text, columns=ANIMAL)
    assert found.trials.select("response", "rt_ms").rows() == [("cat", 500), (None, None), ("dog", 750)]
    assert found.tally.left_out == {"no category": 1, "practice (in the loop prac_loop)": 1}


def test_psychopys_empty_cell_with_nothing_to_go_by_is_asked_about():
    text = table("animal,first.keys,second.keys", "cat,f,", "cat,,f", "dog,,j")
    with pytest.raises(RefusedError, match="Several columns hold responses"):
        read(text, columns=ANIMAL, responses=KEYS)
    with pytest.raises(RefusedError, match="1 of the 3 rows with a category have no answer"):
        read(text, columns=ANIMAL | {"response": "second.keys"}, responses=KEYS)
    assert read(text, columns=ANIMAL | {"response": "second.keys"}, responses=KEYS, only=["second.keys"]).scores == [
        1,
        1,
    ]
    assert read(text, columns=ANIMAL | {"response": ["first.keys", "second.keys"]}, responses=KEYS).scores == [1, 1, 1]


@pytest.mark.parametrize("mapping", [{}, {"columns": {"category": "go"}}])
def test_no_answer_is_right_in_a_no_go_trial(mapping):
    text = table("go,corrAns,k.keys,k.corr", "yes,space,space,1", "no,None,None,1", "no,None,space,0", "yes,space,,0")
    found = read(text, **mapping)
    assert found.scores == [1, 1, 0, 0]
    assert found.trials["response"].n_unique() == 2


def test_opensesame():
    text = table(
        "subject_nr,count_practice_sequence,count_practice_end,correct_response,response,response_time,correct,acc",
        "3,0,NA,z,m,900,0,0",
        "3,1,NA,z,m,800,0,0",
        "3,1,0,z,z,700,1,33",
        "3,1,0,m,None,2000,0,25",
    )
    assert read(text).trials.select("observer", "response", "rt_ms").rows() == [("3", "z", 700), ("3", None, None)]


def test_osweb_in_jatos():
    rows = [{"subject_nr": 0, "practice": flag, "correct_response": "z", "response": "z"} for flag in ("yes", "no")]
    lines = [json.dumps({"data": rows, "context": {"jatosStudyResultId": number}}) for number in (51, 52)]
    assert read({"results.txt": "\n".join(lines)}).trials["observer"].to_list() == ["51", "52"]


def test_an_eprime_export():
    text = table(
        r"C:\data\merged.emrg2",
        "ExperimentName | Subject | Procedure[Trial] | Animal | Stim.ACC | Stim.CRESP | Stim.RESP | Stim.RT",
        "pets | 1 | PracProc | cat | 0 | {SPACE} | j | 900",
        "pets | 1 | TrialProc | cat | 1 | {SPACE} | {SPACE} | 612",
        "pets | 1 | TrialProc | dog | 0 | j |  | 0",
        "pets | 1 | RestProc | dog | NULL | NULL | NULL | NULL",
        separator="\t",
    )
    found = read({"export.txt": text.encode("utf-16")}, columns=ANIMAL, responses={"space": "cat", "j": "dog"})
    assert found.trials.select("correct", "rt_ms").rows() == [(True, 612), (False, None)]


def test_an_eprime_log_has_its_blocks_after_their_trials():
    def frame(level, **values):
        lines = [f"Level: {level}", "*** LogFrame Start ***", *(f"{name}: {value}" for name, value in values.items())]
        return "".join("\t" * (level - 1) + line + "\r\n" for line in [*lines, "*** LogFrame End ***"])

    def trial(animal, key):
        return frame(3, Procedure="Trial", Animal=animal, **{"Stim.RESP": key, "Stim.RT": 400 if key else 0})

    log = "*** Header Start ***\r\nSubject: 12\r\n*** Header End ***\r\n"
    log += trial("cat", "j") + frame(2, Procedure="PracticeBlock", Blur="none")
    log += trial("cat", "f") + trial("dog", "") + frame(2, Procedure="Main", Blur="high") + frame(1, Subject=12)
    found = read({"a.txt": log.encode("utf-16")}, columns={"category": "Animal", "condition": "Blur"}, responses=KEYS)
    assert found.trials.select("condition", "correct").rows() == [("high", True), ("high", False)]


def test_labjs():
    text = table(
        "sender,sender_type,sender_id,ended_on,duration,category,response,correct",
        "Stimulus,canvas.Screen,0_0_1,response,900,cat,dog,false",
        "Tutorial,flow.Loop,0,completion,9000,,,",
        "Fixation,canvas.Screen,1_0_0,timeout,500,cat,,",
        "Stimulus,canvas.Screen,1_0_1,response,612.5,cat,cat,true",
        "Pause,html.Screen,1_0_2,response,300,cat,space,false",
        "Trial,flow.Sequence,1_0,completion,1400,cat,,",
        "Stimulus,canvas.Screen,1_1_1,timeout,2000,dog,,",
        "Stimulus,canvas.Screen,1_2_1,skipped,0,dog,,",
    )
    assert read(text).trials.select("response", "rt_ms").rows() == [("cat", 612.5), (None, None)]


def test_gorillas_task_builder_1():
    text = table(
        "Event Index,Participant Private ID,Trial Number,Screen Name,Zone Type,Response,Correct,display,ANSWER",
        "1,77,BEGIN TASK,,,,0,,",
        "2,77,1,Choice,response_button_text,dog,0,practice,cat",
        "3,77,1,Cross,fixation,,0,trial,cat",
        "4,77,1,Choice,content_audio,AUDIO STARTED,0,trial,cat",
        "5,77,1,Choice,response_button_text,cat,1,trial,cat",
        "6,77,1,Choice,timelimit_screen,,0,trial,cat",
        "7,77,1,Blank,timelimit_screen,,0,trial,cat",
        "8,77,2,Choice,timelimit_screen,,0,trial,dog",
        "END OF FILE",
    )
    assert read(text).trials.select("observer", "response").rows() == [("77", "cat"), ("77", None)]


def test_gorillas_task_builder_2_calls_everything_right_where_nothing_is_scored():
    text = table(
        "Event Index,Participant Private ID,Trial Number,Screen,Response Type,Response,Correct,Display,animal",
        "1,77,1,Choice,response,f,1,Trial,cat",
        "2,77,1,Feedback,timedOut,f,1,Trial,cat",
        "3,77,2,Choice,response,f,1,Trial,dog",
    )
    with pytest.raises(RefusedError, match="Every answer is right"):
        read(text, columns=ANIMAL)
    assert read(text, columns=ANIMAL | {"correct": ""}, responses=KEYS).scores == [1, 0]


@pytest.mark.parametrize(
    "text",
    [
        '"","subject","category","response","rt"\n"1",1,"cat","cat",0.5\n"2",1,NA,NA,NA\n"3",1,"dog",NA,NA\n',
        '"";"subject";"category";"response";"rt"\n"1";1;"cat";"cat";0,5\n"2";1;NA;NA;NA\n"3";1;"dog";NA;NA\n',
        '"subject" "category" "response" "rt"\n"1" 1 "cat" "cat" 0.5\n"2" 1 NA NA NA\n"3" 1 "dog" NA NA\n',
    ],
    ids=["write.csv", "write.csv2", "write.table"],
)
def test_r(text):
    assert read(text).trials.select("observer", "response", "rt_ms").rows() == [("1", "cat", 500), ("1", None, None)]


def test_a_table_with_no_header_says_so():
    with pytest.raises(RefusedError, match="no header, so its columns are numbered: 1, 2, 3"):
        read("s1 cat 812\ns1 dog 640\n")


def test_psychopys_empty_cell_is_a_time_out_where_no_other_column_takes_answers():
    assert read(table("animal,key.keys", "cat,f", "cat,", "dog,j"), columns=ANIMAL, responses=KEYS).scores == [1, 0, 1]


@pytest.mark.parametrize(
    "text",
    [
        table("animal,practice.thisTrialN,trials.thisTrialN,key.keys", "cat,0,,j", "cat,,0,f", "dog,,1,j"),
        table(
            "sender,sender_id,animal,response",
            "Screen,0_0,cat,j",
            "Practice,0,,",
            "Screen,1_0,cat,f",
            "Screen,1_1,dog,j",
        ),
        table(
            "trial_type,trial_index,task,animal,key_press", "x,0,practice,cat,74", "x,1,test,cat,70", "x,2,test,dog,74"
        ),
    ],
)
def test_a_tools_columns_are_known_in_capitals(text):
    header, _, rows = text.partition("\n")
    assert read(f"{header.upper()}\n{rows}", columns=ANIMAL, responses=KEYS).scores == [1, 1]


def test_a_table_from_r_or_pandas_is_a_plain_table():
    rows = [f"{number},p1,training,1,cat,cat" for number in range(2)]
    rows += [f"{number},p1,test,NA,cat,{'cat' if number % 2 else 'NA'}" for number in range(30)]
    found = read(table(",participant,phase,block,category,response", *rows))
    assert (len(found.trials), found.tally.unanswered, found.trials["block"][0]) == (32, 15, 1)


def test_a_correct_that_holds_the_right_button_is_not_a_score():
    rows = [f"x,{n},{['cat', 'dog'][n % 2]},{n % 2},{n % 2 if n else 1}" for n in range(10)]
    text = table("trial_type,trial_index,animal,correct,response", *rows)
    assert read(text, columns=ANIMAL, responses={"0": "cat", "1": "dog"}).scores == [0] + [1] * 9
    with pytest.raises(RefusedError, match="Say which category each stands for"):
        read(text, columns=ANIMAL)
