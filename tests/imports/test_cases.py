"""Small invented files of the kinds that labs have, through the real command."""

import json
import shlex
from pathlib import Path

import pytest
import typer
from typer.testing import CliRunner

from app.cli.analyse import analyse
from ml.errors import RefusedError

CASES = Path(__file__).parent / "cases"
PSYCHOPY = "--column observer=participant --column category=kind --column response=key_resp.keys"
PSYCHOPY += " --response f=1 --response j=0"
COUNTERBALANCED = "--column observer=participant --column category=animal --column response=key"


def run(case, options=""):
    """Give the estimates, and what was said about the files."""
    command = typer.Typer()
    command.command()(analyse)
    files = sorted(map(str, CASES.glob(case if "/" in case else f"{case}/*")))
    result = CliRunner().invoke(command, [*files, *shlex.split(options), "--json"], catch_exceptions=False)
    return json.loads(result.stdout), result.stderr


def of_people(estimates, metric):
    return [each for each in estimates if (each["metric"], each["observer"]) == (metric, "humans")]


@pytest.mark.parametrize(
    ("case", "options", "accuracy", "trials"),
    [
        ("correct-only", "--column category=animal --column correct=result", 0.75, 4),
        ("counterbalanced-keys", COUNTERBALANCED, 1, 4),
        (
            "counterbalanced-keys",
            f"{COUNTERBALANCED} --response f=cat --response j=dog --response-for b:f=dog --response-for b:j=cat",
            1,
            4,
        ),
        ("eprime-utf16", "--column observer=Subject --column category=Animal --column response=Stim.RESP", 1, 2),
        ("jspsych-json/jatos_results.txt", "", 1, 4),
        ("jspsych-json/p1.json", "--only trial_type=image-button-response", 1, 2),
        ("jspsych-null-category", "--column category=animal --column response=pick", 0.75, 4),
        ("matlab-no-header", "--column category=2 --column response=3", 0.75, 4),
        ("only-twice", "--column category=animal --column response=pick --only block=b1 --only block=b2", 0.75, 4),
        ("pavlovia-aborted-files", PSYCHOPY, 0.75, 4),
        ("psychopy-float-codes", PSYCHOPY, 1, 4),
        (
            "psychopy-two-routines",
            "--column category=animal --column response=key_resp.keys --response f=cat --response j=dog",
            1,
            2,
        ),
    ],
)
def test_each_gives_its_accuracy(case, options, accuracy, trials):
    estimates, said = run(case, options)
    assert [each["value"] for each in of_people(estimates, "accuracy")] == [accuracy]
    assert f" {trials}  trials" in said


def test_keys_that_the_files_own_scores_contradict_are_refused():
    with pytest.raises(RefusedError, match=r"`correct` disagrees .* for b \(1 of 2 observers\)"):
        run("counterbalanced-keys", f"{COUNTERBALANCED} --response f=cat --response j=dog")


def test_empty_and_aborted_files_are_named_together():
    said = run("pavlovia-aborted-files", PSYCHOPY)[1]
    assert "b_task.csv" in said and "c_task.csv" in said and "a_task.csv" not in said


def test_a_code_is_one_category_with_and_without_its_decimal_zero():
    assert {each["category"] for each in of_people(run("psychopy-float-codes", PSYCHOPY)[0], "confusion")} == {"0", "1"}


def test_sets_whose_names_start_alike_stay_apart():
    found = of_people(run("set-names-pooled")[0], "accuracy")
    assert {each["stimulus_set"]: each["value"] for each in found} == {"mylab_blobs": 0.25, "mylab_outlines": 0.75}


def test_two_shared_images_give_no_error_consistency():
    (found,) = of_people(run("kappa-few-shared")[0], "error_consistency")
    assert found["value"] is None and found["note"].startswith("Unavailable")


def test_a_saved_mapping_gives_what_its_options_gave(tmp_path):
    saved = tmp_path / "mapping.toml"
    first = run("pavlovia-aborted-files", f"{PSYCHOPY} --only kind --save-mapping {saved}")
    assert run("pavlovia-aborted-files", f"--mapping {saved}") == first
    with pytest.raises(RefusedError, match="cannot be written"):
        run("pavlovia-aborted-files", f"{PSYCHOPY} --save-mapping {saved}")
    saved.write_text('[columns]\ncolour = "kind"')
    with pytest.raises(RefusedError, match=r"columns\.colour"):
        run("pavlovia-aborted-files", f"--mapping {saved}")
