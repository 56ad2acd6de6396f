"""People in the line-object study, with its "none of these"."""

import pytest

from app.collection.simulation import Visitor
from app.papers.shape.claims import PEOPLE_CLAIMS
from app.papers.shape.evidence import Evidence
from app.reports.representations.naming import naming_rates
from app.store.tables.trials import trials
from app.studies.changes import set_status
from ml.errors import RefusedError
from tests.collection.play import Player, play_over_http, stored_trials
from tests.papers.made_up import line_study
from tests.reports.sample import add_observer
from tests.support import QUICK

SHORT = QUICK["protocol"] | {
    "counterbalance": True,
    "training": {"block_trials": 6, "max_blocks": 1},
    "test": {"images_per_cell": 1, "block_trials": 18},
}


@pytest.fixture
def lines(database):
    study = line_study(database, "line-objects", SHORT)
    with database.write() as connection:
        set_status(connection, study, "open", by="test")
    return study


def misses_cod(phase, stimulus):
    return stimulus.category if stimulus.condition == "cod" else True


def test_the_button_appears_only_in_the_test_and_is_right_for_rel_and_cod(page, database, lines):
    page.goto(f"/s/{lines.name}")
    player = Player(page, database, misses_cod, by="keyboard")
    player.play(trials=1)
    assert page.locator("#buttons button").all_text_contents() == list("ABCDEF")
    player.play(trials=6)
    assert page.locator("#buttons button").all_text_contents() == [*"ABCDEF", "None of these"]
    player.play()
    found = stored_trials(database)
    assert {(each.phase, each.choices) for each in found} == {
        ("training", "1|2|3|4|5|6"),
        ("test", "1|2|3|4|5|6|none of these"),
    }
    outcomes = {(each.condition, each.response == "none of these", each.correct) for each in found}
    assert outcomes == {("base", False, True), ("rel", True, True), ("cod", False, False)}


def test_people_are_compared_by_how_often_they_name_the_basis(client, database, lines):
    for _ in range(2):
        play_over_http(client, database, lines, misses_cod)
    assert stored_trials(database, "p002")[-1].choices == "2|3|4|5|6|1|none of these"
    rates = naming_rates(database, lines)["humans"]
    assert {name: (rate.value, rate.n) for name, rate in rates.items()} == {
        "base": (1, 2),
        "rel": (0, 2),
        "cod": (1, 2),
    }
    assert PEOPLE_CLAIMS[0].finding(Evidence(database, [], "vgg16")).verdict == "replicated"


def test_trials_of_another_stimulus_set_are_not_among_the_rates(database, lines):
    add_observer(database, lines, "own", {"base": 1, "rel": 1, "cod": 1})
    other = add_observer(database, lines, "other", {"base": 0, "rel": 0, "cod": 0}, source="imported")
    with database.write() as connection:
        connection.execute(trials.update().where(trials.c.observer_id == other).values(stimulus_set="edges"))
    assert naming_rates(database, lines)["humans"]["base"].value == 1


def test_the_button_cannot_be_pressed_in_training(client, database, lines):
    visitor = Visitor(client, database, lines)
    visitor.enrol()
    with pytest.raises(RefusedError, match="only 6 buttons"):
        visitor.ask("/p/trials", {"tab": visitor.tab, "trials": [visitor.trial(1, 6)]})


def test_a_rejected_condition_must_be_one_of_the_studys(database):
    with pytest.raises(RefusedError, match=r"protocol\.test\.reject: 'rot1' is not one of"):
        line_study(database, "lines", {"test": {"reject": ["rot1"]}})
