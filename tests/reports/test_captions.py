"""What a headline, caption or heading says must be true of the data beside it."""

import html

import pytest

from app.reports.exports.methods import methods
from app.reports.figures import figures
from app.reports.finding import finding
from app.reports.plan import PUBLISHED
from app.reports.service import study_results
from app.store.tables.runs import runs
from app.store.tables.trials import trials
from tests.reports.sample import PERSON, add_network, add_observer

LARGER = {"protocol": {"test": {"images_per_cell": 5}}}
PERFECT = dict.fromkeys(PERSON, 1)


def test_the_headline_speaks_of_every_network(database, add_study):
    study = add_study(analysis={}, **LARGER)
    for number in range(6):
        add_observer(database, study, f"p{number}", PERSON)
    add_network(database, study, "weak", accuracy=dict.fromkeys(PERSON, 0))
    for number in range(8):
        add_network(database, study, f"strong {number}", accuracy=PERFECT)
    assert finding(study_results(database, study)).endswith(
        "% correct, and 9 networks ranged from 0.0% to 100.0% correct: 8 did clearly better than the participants, "
        "and weak did clearly worse than the participants."
    )


def test_training_images_are_not_called_held_out(database, study):
    def caption(**held_out):
        with database.write() as connection:
            for label, value in held_out.items():
                record = {"validation_held_out": value}
                connection.execute(runs.update().where(runs.c.label == label).values(record=record))
        return figures(study_results(database, study))["training"].caption

    add_network(database, study, "few")
    assert caption(few=False).startswith("Accuracy on the networks' own training images")
    add_network(database, study, "many")
    assert "These were training images for few." in caption(many=True)
    assert caption(few=True).startswith("Accuracy on held-out images")


def test_images_on_which_all_agree_are_not_disagreements(database, study, dashboard):
    add_observer(database, study, "p1", PERFECT)
    add_network(database, study, "perfect", accuracy=PERFECT)
    add_network(database, study, "nearly", accuracy=PERFECT | {"shear2": 0})
    page = dashboard.get(f"{study.path}/results/images").text
    assert "/results/stimuli/" not in page
    assert "the same on every image" in page
    assert dashboard.get(f"{study.path}/results/images?network=nearly").text.count("/results/stimuli/") == 4


def test_a_forced_kappa_is_neither_drawn_nor_ranked(database, add_study, dashboard):
    study = add_study(**LARGER)
    for name in "abc":
        add_observer(database, study, name, PERSON)
    add_network(database, study, "perfect", accuracy=PERFECT)
    results = study_results(database, study)
    assert [row["observer"] for row in figures(results)["consistency"].rows] == ["People"]
    assert results.rank("perfect") == ""
    page = dashboard.get(f"{study.path}/results/comparison").text
    assert "which forces kappa to 0" in page
    assert "0.000 to 0.000" not in page


def test_a_network_that_could_not_give_the_right_answer_is_not_shown_failing(database, study, dashboard):
    add_observer(database, study, "p1", PERSON)
    add_network(database, study, "forced", accuracy=PERFECT | {"shear2": 0})
    with database.write() as connection:
        connection.execute(trials.update().values(choices="|".join(study.categories)))
        connection.execute(trials.update().where(trials.c.condition == "shear2").values(expected="none of these"))
    results = study_results(database, study)
    accuracy = figures(results)["accuracy"]
    assert {row["value"] for row in accuracy.rows if row["observer"] == "forced"} == {1}
    assert "same categories" not in accuracy.caption
    assert "forced" not in finding(results)
    assert "not among its choices" in html.unescape(dashboard.get(f"{study.path}/results").text)


def test_a_published_sd_of_zero_gives_no_interval(database, add_study):
    published = {"accuracy": {"base": 1, "rot1": 0.5}, "sd": {"base": 0, "rot1": 0.1}}
    study = add_study(analysis={"reference": {"label": "People", "credit": "Made up", "participants": 5} | published})
    found = study_results(database, study).all("accuracy", PUBLISHED)
    assert [estimate.low is None for estimate in found[:2]] == [True, False]


def test_the_reason_for_an_exclusion_leaves_without_the_researchers_words(database, study, dashboard):
    add_observer(database, study, "p1", PERSON, source="imported", exclusion="by hand: my neighbour's son")
    add_observer(database, study, "p2", None, [0.2], exclusion="criterion")
    rows = dashboard.get("/api/v1/trials", params={"study": study.name}).json()["items"]
    assert {(row["observer"], row.get("exclusion")) for row in rows} == {("p1", "by hand"), ("p2", "criterion")}


@pytest.mark.parametrize(
    ("record", "said"),
    [({}, 'it could not answer "none of these"'), ({"rejects": True}, '"net, forced choice" is the same network')],
)
def test_the_methods_say_whether_a_learner_could_answer_none_of_these(database, add_study, record, said):
    study = add_study(protocol={"test": {"reject": ["shear2"], "images_per_cell": 1}})
    plan = {"network": "net", "weights": "scratch", "task": "matched"}
    software = {"versions": {"torch": "2"}, "precision": "float32", "device_name": "a CPU"}
    run = {"label": "net", "seed": 0, "status": "done", "plan": plan, "record": software | record}
    with database.read() as connection:
        text = methods(connection, study, [run])["Networks"]
    assert said in text
    assert "same categories" not in text


def test_the_methods_name_scripts_and_do_not_count_partly_stored_people(database, study):
    add_observer(database, study, "script", PERSON, exclusion="impossible")
    add_observer(database, study, "partly", PERSON, source="imported", exclusion="storing")
    with database.read() as connection:
        text = methods(connection, study, [])["Participants"]
    assert "1 sent answers that no person could have given" in text
    assert "imported" not in text
