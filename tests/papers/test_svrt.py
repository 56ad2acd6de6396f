"""Queueing the replication, its tables and verdicts, and the sweep. Scores here are made up, except the sweep's."""

import csv
import io
import re
from datetime import timedelta

import pytest
import sqlalchemy as sa

from app.design.network_plan import plan_from
from app.errors import ConflictError
from app.papers.attempts import find_attempts, queue_missing
from app.papers.svrt.claims import CLAIMS, COMPARING, NOT_COMPARING
from app.papers.svrt.comparison import tables
from app.papers.svrt.evidence import Evidence
from app.papers.svrt.experiments import (
    GOOGLENET,
    GOOGLENET_PX,
    LENET,
    TEST_IMAGES_PER_CATEGORY,
    experiments,
    paper_plan,
)
from app.papers.svrt.published import TABLE_1, TABLE_2
from app.papers.time_left import time_left
from app.runs.queue import queue_runs
from app.store.schema import now
from app.store.tables.runs import runs
from app.store.tables.trials import observers, trials
from app.studies.stimuli import stored_stimuli
from benchmarks import googlenet
from ml.errors import RefusedError


def attempts(database):
    return find_attempts(database, experiments("quick"))


def finish(database, attempt, accuracy, n=1000):
    run, condition = attempt.run, attempt.run.plan["condition"]
    record = {"training_images": 2 * run.plan["images_per_category"], "stop_reason": "epochs", "steps": 3000}
    who = {"name": f"{run.label} seed 0, {condition}", "group": run.label, "kind": "network", "source": "trained"}
    who |= {"seed": 0, "problem": condition}
    with database.write() as connection:
        ended = {"status": "done", "record": record, "started_at": now(), "finished_at": now()}
        connection.execute(runs.update().where(runs.c.id == run.id).values(ended))
        observer = observers.insert().values(study_id=run.study_id, run_id=run.id, **who).returning(observers.c.id)
        row = {"study_id": run.study_id, "observer_id": connection.scalar(observer), "phase": "test"}
        row |= {"category": "0", "condition": condition, "expected": "0"}
        connection.execute(trials.insert(), [row | {"position": i, "correct": i < accuracy * n} for i in range(n)])


def test_the_published_table_gives_the_papers_own_means():
    def means(problems):
        return [sum(TABLE_1[problem][column] for problem in problems) / len(problems) for column in range(4)]

    assert means(TABLE_1) == pytest.approx([0.77, 0.76, 0.83, 0.93], abs=0.02)
    assert means(NOT_COMPARING) == pytest.approx([0.95, 1.00, 0.86, 0.97], abs=0.006)
    assert means(COMPARING)[2:] == pytest.approx([0.81, 0.90], abs=0.006)


def test_paper_scale_has_the_papers_recipe_on_every_problem():
    wanted = [each for each in experiments("paper") if each.plan.images_per_category == 20_000]
    for network, size_px, batch_size, decay in ((LENET, 64, 64, 5e-5), ("caffe_googlenet", 224, 32, 2e-3)):
        own = [e for e in wanted if (e.plan.network, e.definition.name) == (network, f"svrt-{size_px}px")]
        assert sorted(each.plan.condition for each in own) == sorted(f"svrt-{problem}" for problem in range(1, 24))
        recipes = {(e.plan.steps, e.plan.batch_size, e.plan.weight_decay, e.plan.learning_rate) for e in own}
        assert recipes == {(25_000, batch_size, decay, 1e-3)}
        assert own[0].plan.extended_images_per_cell + own[0].definition.procedure.shared_per_cell == 10_000


def test_verdicts_and_tables_follow_the_scores(settings, database, dashboard):
    assert "not run" in dashboard.get("/replications/svrt").text
    assert "0 of 34 done" in dashboard.post("/replications/svrt").text
    assert queue_missing(settings, database, experiments("quick"), by="test") == 0

    for attempt in attempts(database):
        network, _, problem, variant, images = attempt.experiment.key
        if network == LENET and problem in TABLE_1 and variant != "repaired":
            accuracy = TABLE_2[problem][0] if variant == "identical" else TABLE_1[problem].lenet
            finish(database, attempt, 0.6 if images == 400 else accuracy)

    found = Evidence(database, "quick", attempts(database))
    verdicts = {name: [claim.finding(found).verdict for claim in claims] for name, claims in CLAIMS.items()}
    # Problem 22 and the control of 17 are too close to their margins for 1,000 images. 16 is here easy at 128 px too.
    yes, unclear = "replicated", "inconclusive"
    assert verdicts["LeNet"] == [yes, unclear, yes, yes, unclear, yes, "not replicated"]
    assert set(verdicts["GoogLeNet"] + verdicts["People"]) == {"not run"}

    first, second, third = tables(found)
    assert [(each.title, each.subtitle) for each in first.columns[:3]] == [
        ("LeNet (quick)", "64 px, 40,000 images"),
        ("LeNet (quick)", "128 px, 40,000 images"),
        ("GoogLeNet (paper)", "224 px, not run"),
    ]
    ours, partial, _, published, *_ = map(first.groups["Both kinds"][0].cell, first.columns)
    assert ours.value == pytest.approx(published.value, abs=1e-3)
    assert partial is None
    assert [each.title for each in second.columns] == ["LeNet (quick)", "GoogLeNet (paper)", "LeNet", "GoogLeNet"]
    assert [each.subtitle for each in third.columns if each.is_published] == ["64 px", "128 px", "224 px"]

    def download(path):
        return list(csv.DictReader(io.StringIO(dashboard.get(f"/replications/svrt/{path}").text.lstrip("\ufeff"))))

    needed = {row["problem"]: row for row in download("charts/examples.csv") if row["observer"].endswith(" 64 px")}
    assert (float(needed["2"]["images"]), needed["2"]["bound"]) == (4000, "at most")
    assert (float(needed["1"]["images"]), needed["1"]["bound"]) == (40_000, "more than")
    assert {row["variant"] for row in download("accuracy.csv")} == {"original", "identical"}
    for name in ("examples", "sweeps"):
        assert "<svg" in dashboard.get(f"/replications/svrt/charts/{name}.svg").text
    assert dashboard.get("/replications/svrt/examples/23.png").headers["content-type"] == "image/png"


def test_the_time_left_grows_with_the_images_area(settings, database):
    small, large = (each for each in experiments("quick") if each.key[2:4] == (16, "original"))
    queue_missing(settings, database, [small, large], by="test")
    finish(database, find_attempts(database, [small])[0], 0.9)
    with database.write() as connection:
        times = {"started_at": (ended := now()) - timedelta(seconds=100), "finished_at": ended}
        connection.execute(runs.update().where(runs.c.status == "done").values(times))
    assert time_left(find_attempts(database, [small, large]), 1).seconds == pytest.approx(400)


def test_a_runs_page_gives_the_steps_that_replace_its_epochs(settings, database, dashboard):
    queue_missing(settings, database, experiments("paper"), by="test")
    page = " ".join(dashboard.get("/studies/svrt-64px/runs/1").text.split())
    assert "20,000 images a category (inverted), 25,000 steps" in page
    assert "epoch" not in page


def test_a_study_of_the_same_name_with_other_stimuli_is_not_used(settings, database, add_svrt):
    add_svrt(name="svrt-64px", stimuli={"size_px": 96})
    with pytest.raises(ConflictError, match="other stimuli"):
        queue_missing(settings, database, experiments("quick"), by="test")


def test_a_network_is_queued_once_for_each_problem(settings, database, add_svrt, study):
    def queue(study, **changes):
        return queue_runs(
            settings, database, study, plan_from({"network": LENET, "weights": "scratch"} | changes), by=""
        )

    svrt = add_svrt()
    assert [len(queue(svrt, condition="svrt-4")), len(queue(svrt)), len(queue(svrt, seeds=2))] == [1, 2, 3]
    for where, changes, message in (
        (svrt, {"condition": "svrt-2"}, "not one of svrt-1, svrt-4"),
        (svrt, {"task": "matched"}, "cut a matched learner short"),
        (study, {"condition": "base"}, "separate problems"),
    ):
        with pytest.raises(RefusedError, match=message):
            queue(where, **changes)


@pytest.mark.slow
def test_a_sweep_trains_each_size_and_answers_the_images_that_people_see(cli, database, add_svrt, dashboard):
    recipe = {"network": LENET, "label": "LeNet", "weights": "scratch", "invert": True, "learning_rate": 1e-3}
    study = add_svrt(networks=[recipe | {"steps": 75, "extended_images_per_cell": 150}])
    printed = cli("sweep", "svrt", "--condition", "svrt-4", "--sizes", "1,2000", "--target", 0.72).stdout
    assert "LeNet, svrt-4: 72% takes more than 2 and at most 4,000 images" in printed
    assert len(re.findall(r"images +\d+\.\d% ", printed)) == 2

    with database.read() as connection:
        answered = connection.scalars(sa.select(trials.c.stimulus).where(trials.c.test_set == "shared")).all()
        shown = [each.hash for each in stored_stimuli(connection, study.id) if each.condition == "svrt-4"]
    assert answered == shown * 2
    for page in ("", "/runs", "/results", "/results/comparison", "/edit", "/stimuli", "/data"):
        assert dashboard.get(study.path + page).status_code == 200
    assert cli("export", "svrt", "--format", "archive", "--out", "archive.zip").returncode == 0
    assert "--sizes should be" in cli("sweep", "svrt", "--sizes", "10;20").stderr


def test_the_script_for_a_bare_gpu_machine_makes_the_same_runs():
    assert paper_plan(GOOGLENET, "paper").recipe == googlenet.PAPER_RECIPE
    assert (GOOGLENET_PX, TEST_IMAGES_PER_CATEGORY["paper"]) == (googlenet.SIZE_PX, googlenet.TEST_IMAGES_PER_CATEGORY)
