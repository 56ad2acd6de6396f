import numpy as np
import pytest
from safetensors.numpy import save

from app.design.network_plan import plan_from
from app.design.observers.observations import Observation, Trial
from app.runs.evaluations import LandscapePlan, queue_evaluation
from app.runs.forecast import likely_last_step
from app.runs.queue import find_run, queue_runs, study_runs
from app.runs.storing import store_observations
from app.runs.sweeps import find_sweeps, swept
from app.store.tables.runs import evaluations, runs
from app.studies.stimuli import stored_stimuli
from ml.convergence import Check
from tests.runs.helpers import queue

START = "/api/v1/runs?study=polygons"


def test_seeds_share_a_label_only_when_all_else_is_equal(dashboard, study):
    def start(**plan):
        return [(run["label"], run["seed"]) for run in dashboard.post(START, json=plan).json()]

    assert start(seeds=2) == [("vgg16", 0), ("vgg16", 1)]
    assert start(seeds=3) == [("vgg16", 2)]
    assert start(learning_rate=1e-4) == [("vgg16 #2", 0)]
    assert start(learning_rate=1e-4, seed=5) == [("vgg16 #2", 5)]
    assert dashboard.post(START, json={}).status_code == 409
    assert dashboard.post(START, json={"label": "vgg16", "batch_size": 8, "seed": 9}).status_code == 409


def test_a_plan_stored_without_a_field_is_the_same_as_one_with_its_default(settings, database, study):
    def store_without(table, field):
        with database.write() as connection:
            row = connection.execute(table.select()).one()
            connection.execute(table.update().values(plan={k: v for k, v in row.plan.items() if k != field}))

    (run_id,) = queue(settings, database, study)
    store_without(runs, "invert")
    with database.read() as connection:
        old = find_run(connection, run_id)
    assert queue_evaluation(database, study, old, LandscapePlan(), by="test")
    store_without(evaluations, "exemplars")
    assert queue_evaluation(database, study, old, LandscapePlan(), by="test") is None

    assert len(queue(settings, database, study, seeds=2)) == 1
    with database.write() as connection:
        connection.execute(runs.update().values(status="done", record={"training_images": 8}))
        both, shown = study_runs(connection, study.id), stored_stimuli(connection, study.id)[-100:]
    answers = [Trial(item, "1") for item in study.procedure.task.items(shown, study.categories)]
    for run in both:
        store_observations(database, study, run, [Observation(answers)])
    assert [run.label for run in both] == [old.label] * 2
    (sweep,) = find_sweeps(database, study, both)
    assert sweep.accuracy[8].over == "seeds"


@pytest.mark.parametrize(
    ("plan", "cause"),
    [
        ({"factory": "os:getpid"}, "only be named with `eyetoeye train`"),
        ({"weights": "/tmp/other.safetensors"}, "among the weight files"),
        ({"weights": "../other.safetensors"}, "among the weight files"),
        ({"weights": "model.pt"}, ".safetensors"),
        ({"network": "hf-hub:someone/model"}, "torchvision or timm"),
        ({"label": "Humans"}, "label cannot be"),
        ({"seeds": 101}, "seeds"),
        ({"batch": 3}, "batch"),
        ({"sweep": "other"}, "sweep: Extra inputs are not permitted"),
        ({"task": "guess"}, "no observer called 'guess'. Choose from train, matched, participant"),
        ({"task": "matched", "seeds": 2}, 'seeds does not apply to task = "matched"'),
    ],
)
def test_the_web_cannot_name_code_paths_or_nonsense(dashboard, study, plan, cause):
    response = dashboard.post(START, json=plan)
    assert response.status_code == 422
    assert cause in response.json()["detail"]
    assert dashboard.post("/studies/polygons/runs", data=plan).status_code == 422
    assert dashboard.get("/api/v1/runs").json()["items"] == []


def test_the_sizes_of_a_sweep_are_found_by_their_column_whatever_they_are_called(settings, database, study):
    for plan in swept(plan_from({"label": "net"}), [2, 1000], len(study.categories)):
        queue_runs(settings, database, study, plan, by="test")
    with database.write() as connection:
        for run in study_runs(connection, study.id):
            ended = {"status": "done", "record": {"training_images": run.plan["images_per_category"]}}
            connection.execute(runs.update().where(runs.c.id == run.id).values(label=f"run {run.id}", **ended))
        both, shown = study_runs(connection, study.id), stored_stimuli(connection, study.id)[-20:]
    answers = [Trial(item, "1") for item in study.procedure.task.items(shown, study.categories)]
    for run in both:
        store_observations(database, study, run, [Observation(answers)])
    assert [(each.label, list(each.accuracy)) for each in find_sweeps(database, study, both)] == [("net", [2, 1000])]


def test_uploaded_weights_can_be_named_but_not_replaced(dashboard, study):
    def upload(name, content):
        return dashboard.post("/studies/polygons/weights", files={"file": (name, content)}).status_code

    weights = save({"weight": np.zeros(600_000, np.float32)})
    assert upload("mine.safetensors", b"a pickle") == 422
    assert upload("../mine.safetensors", weights) == 422
    assert upload("mine.safetensors", weights) == 200
    assert upload("mine.safetensors", weights) == 409
    assert dashboard.post(START, json={"weights": "mine.safetensors"}).json()[0]["label"] == "vgg16 (mine)"


def test_a_cancelled_seed_can_be_queued_again(settings, database, dashboard, study):
    (run_id,) = queue(settings, database, study)
    assert dashboard.post(f"/api/v1/runs/{run_id}/cancel").json()["status"] == "cancelled"
    assert dashboard.post(f"/api/v1/runs/{run_id}/cancel").status_code == 409
    assert len(queue(settings, database, study)) == 1


def test_the_forecast_follows_the_falling_loss_to_the_next_check():
    def checks(*losses):
        return [Check(25 * number, 0, 0, 0, loss, 0) for number, loss in enumerate(losses, 1)]

    assert likely_last_step(checks(0.8, 0.4, 0.21), 80) == 150
    assert likely_last_step(checks(0.1, 0.01), 50) == 75
    assert likely_last_step(checks(0.8), 30) is None
    assert likely_last_step(checks(0.4, 0.5), 60) is None
