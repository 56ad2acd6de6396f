from app.collection.monitor import stage_counts
from app.collection.simulation import Visitor
from app.store.tables.participants import simulation_passes
from app.store.tables.trials import observers, trials
from tests.collection.play import PROLIFIC, all_rows, exclusions, play_over_http


def test_a_draft_can_be_rehearsed_at_a_given_accuracy(cli, database, add_study):
    study = add_study("draft", recruitment=PROLIFIC, questions=[{"name": "age", "prompt": "Age?", "kind": "number"}])
    result = cli("simulate", "polygons", "-n", 5, "--accuracy", 1, "--condition", "shear2=0", "--condition", "rot1=0.5")
    assert "5 finished the test" in result.stdout
    assert {(row.group, row.source, row.exclusion) for row in all_rows(database, observers)} == {
        ("simulated", "simulated", None)
    }
    right = {
        name: {row.correct for row in all_rows(database, trials) if row.condition == name} for name in study.conditions
    }
    assert (right["base"], right["shear2"], right["rot1"]) == ({True}, {False}, {True, False})
    with database.read() as connection:
        assert not any(stage_counts(connection, study).values())
    assert not all_rows(database, simulation_passes)


def test_a_running_server_can_be_used_and_removal_spares_people(cli, client, database, study, server):
    play_over_http(client, database, study)
    assert "2 missed the criterion" in cli("simulate", "polygons", "-n", 2, "--accuracy", 0, "--url", server.url).stdout
    assert "Removed 2 simulated" in cli("simulate", "polygons", "--remove").stdout
    assert exclusions(database) == {"p001": None} and len(all_rows(database, trials)) == 28


def test_bad_options_are_named(cli, study):
    assert "--accuracy: 'nan'" in cli("simulate", "polygons", "--accuracy", "nan").stderr
    assert "'tilt' is not one of" in cli("simulate", "polygons", "--condition", "tilt=0.5").stderr


def test_a_visitor_cannot_pass_for_simulated(client, database, study):
    visitor = Visitor(client, database, study)
    assert visitor.request("/s/polygons/enrol", visitor.enrolment(simulation_pass="guess")).status_code == 403
