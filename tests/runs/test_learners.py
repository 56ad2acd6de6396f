"""Networks that learn one trial at a time."""

import pytest
import sqlalchemy as sa

from app.store.tables.trials import observers, trials
from app.studies.changes import set_status
from app.studies.stimuli import stored_pngs
from ml.observers.features import FrozenFeatures
from ml.observers.online import OnlineReadout
from ml.recipe import Recipe
from ml.stimuli.pixels import from_png
from tests.collection.play import never, play_over_http
from tests.papers.made_up import line_study
from tests.runs.helpers import ended, queue, trials_of, worked
from tests.support import QUICK

NONE = "none of these"


def rows(database, query):
    with database.read() as connection:
        return connection.execute(query).all()


def trials_by(database, observer_id):
    return rows(database, trials.select().where(trials.c.observer_id == observer_id).order_by(trials.c.position))


def test_a_matched_learner_gets_each_persons_own_sequence_once(settings, database, study, processes, client):
    play_over_http(client, database, study)
    play_over_http(client, database, study, never)
    (first,) = queue(settings, database, study, task="matched")
    processes.start("worker")
    assert ended(database, first).record["outcome"] == "Replayed 2 participants"
    play_over_http(client, database, study)
    (second,) = queue(settings, database, study, task="matched")
    assert ended(database, second).record["outcome"] == "Replayed 1 participant"

    twins = rows(database, observers.select().where(observers.c.kind == "network").order_by(observers.c.id))
    assert [(twin.group, twin.exclusion) for twin in twins] == [
        ("test_resnet (scratch, matched)", exclusion) for exclusion in (None, "criterion", None)
    ]
    backbone = FrozenFeatures(Recipe("test_resnet", "scratch"), 64)
    with database.read() as connection:
        pngs = stored_pngs(connection, study.id)
    features = dict(zip(pngs, backbone.of([from_png(png) for png in pngs.values()]), strict=True))
    for twin in twins:
        theirs, its = trials_by(database, twin.matched_to_id), trials_by(database, twin.id)
        assert [(t.position, t.phase, t.block, t.stimulus) for t in its] == [
            (t.position, t.phase, t.block, t.stimulus) for t in theirs
        ]
        readout = OnlineReadout(study.categories, twin.matched_to_id)
        assert [t.response for t in its] == [
            readout.trial(features[t.stimulus], t.category)
            if t.phase == "training"
            else readout.answer(features[t.stimulus])
            for t in theirs
        ]

    with database.write() as connection:
        connection.execute(observers.delete().where(observers.c.id == twins[0].matched_to_id))
    assert trials_by(database, twins[0].id) == []


def test_a_network_takes_the_protocol_under_the_same_criterion(settings, database, add_study, processes):
    easy = add_study(name="easy", protocol={"training": {"criterion": 0}})
    # The first answer is a guess, and three more come before any example of their category.
    hard = add_study(name="hard", protocol={"training": {"criterion": 1, "max_blocks": 1}})
    (passes,), (misses,) = (queue(settings, database, each, task="participant") for each in (easy, hard))
    processes.start("worker")
    assert ended(database, passes).record["outcome"] == "Met the criterion"
    assert [each.phase for each in trials_of(database, passes)] == ["training"] * 8 + ["test"] * 20
    assert ended(database, misses).record["outcome"] == "Missed the criterion"
    assert [each.phase for each in trials_of(database, misses)] == ["training"] * 8
    assert rows(database, sa.select(observers.c.exclusion).where(observers.c.run_id == misses)) == [("criterion",)]


@pytest.fixture
def lines(database):
    """A study with "none of these", whose fixed objects even a random backbone mostly tells from their changes."""
    protocol = QUICK["protocol"] | {
        "training": {"block_trials": 24, "max_blocks": 1, "criterion": 0},
        "test": {"images_per_cell": 1, "block_trials": 18},
    }
    study = line_study(database, "lines", protocol, placement="fixed")
    with database.write() as connection:
        set_status(connection, study, "open", by="test")
    return study


def learned(settings, database, study, task):
    """Give the observers of a new run, by name."""
    (run_id,) = queue(settings, database, study, network="caffe_lenet", invert=True, task=task, label="net")
    assert worked(settings, database, run_id).error is None
    return {each.name: each for each in rows(database, observers.select().where(observers.c.run_id == run_id))}


@pytest.mark.parametrize(("task", "who", "seed"), [("matched", "p001", None), ("participant", "seed 0", 0)])
def test_a_learner_can_say_none_of_these_where_people_can(settings, database, client, lines, task, who, seed):
    play_over_http(client, database, lines)
    found = learned(settings, database, lines, task)
    assert {name: (each.group, each.seed, each.response_rule) for name, each in found.items()} == {
        f"net {who}": ("net", seed, "threshold"),
        f"net, forced choice {who}": ("net, forced choice", seed, "forced choice"),
    }
    free, forced = (trials_by(database, found[f"{group} {who}"].id) for group in ("net", "net, forced choice"))
    tested = [each for each in free if each.phase == "test"]
    assert all(each.correct for each in tested if each.condition == "base")
    assert [each.response for each in tested if each.condition != "base"].count(NONE) >= 9
    assert all(each.correct == (each.response == each.expected) for each in tested)

    assert [each.response for each in free[:24]] == [each.response for each in forced[:24]]
    assert NONE not in {each.response for each in forced}
    assert {each.choices for each in free[:24] + forced} == {"1|2|3|4|5|6"}
    assert {each.choices for each in tested} == {f"1|2|3|4|5|6|{NONE}"}


def test_someone_who_has_only_a_forced_choice_learner_gets_the_other_one(settings, database, client, lines):
    play_over_http(client, database, lines)
    learned(settings, database, lines, "matched")
    with database.write() as connection:
        connection.execute(observers.delete().where(observers.c.response_rule == "threshold"))
    assert list(learned(settings, database, lines, "matched")) == ["net p001"]


def test_what_a_killed_worker_left_half_stored_is_replaced(settings, database, client, lines):
    play_over_http(client, database, lines)
    (run_id,) = queue(settings, database, lines, network="caffe_lenet", task="matched", label="net")
    twin = {"name": "net, forced choice p001", "group": "net, forced choice", "kind": "network", "source": "trained"}
    with database.write() as connection:
        connection.execute(observers.insert().values(study_id=lines.id, run_id=run_id, exclusion="storing", **twin))
    worked(settings, database, run_id)
    stored = rows(database, sa.select(*observers.c["name", "exclusion"]).where(observers.c.run_id == run_id))
    assert sorted(stored) == [("net p001", None), ("net, forced choice p001", None)]


def test_a_matched_learners_choices_are_in_the_studys_order_whatever_its_persons(settings, database, client, add_study):
    study = add_study(name="rotated", protocol={"counterbalance": True})
    for _ in range(2):
        play_over_http(client, database, study)
    found = learned(settings, database, study, "matched").values()
    assert len({trials_by(database, each.matched_to_id)[0].choices for each in found}) == 2
    assert {trial.choices for each in found for trial in trials_by(database, each.id)} == {"|".join(study.categories)}
