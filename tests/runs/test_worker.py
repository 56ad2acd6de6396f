"""Real worker processes on a real database."""

import resource
import signal
import sys
from collections import Counter

import pytest

from app.runs.queue import cancel_run
from app.store.tables.runs import runs
from app.studies.stimuli import stored_stimuli
from tests.runs.helpers import ended, queue, run_when, trials_of
from tests.support import wait_for

RESTLESS = {"EYETOEYE_CHECKPOINT_INTERVAL_S": "0.2", "EYETOEYE_WORKER_TIMEOUT_S": "4"}
# Long enough to be interrupted twice, on any machine.
LONG = {"stop_at_convergence": False, "max_epochs": 4}
ENDLESS = {"stop_at_convergence": False, "max_epochs": 1000}


def answers(database, run_id):
    return [(each.position, each.stimulus, each.response, each.confidence) for each in trials_of(database, run_id)]


def files_of(settings, run):
    return sorted(path.name for path in (settings.runs_dir / run.key).glob("*"))


def test_a_run_answers_the_images_that_people_see_and_further_ones(settings, database, study, processes):
    first, second = queue(settings, database, study, seeds=2)
    (seven,) = queue(settings, database, study, all_categories=True, max_epochs=1)
    processes.start("worker")
    run = ended(database, first)
    assert (run.status, run.record["stop_reason"], run.record["seed"]) == ("done", "converged", 0)
    assert {"weights", "device", "versions", "recipe"} <= run.record.keys()
    assert run.checks[-1]["step"] == run.record["steps"]

    found = trials_of(database, first)
    with database.read() as connection:
        stored = stored_stimuli(connection, study.id)
    assert [each.stimulus for each in found if each.test_set == "shared"] == [
        s.hash for s in stored if s.phase == "test"
    ]
    further = [each for each in found if each.test_set == "extended"]
    assert Counter(each.condition for each in further) == dict.fromkeys(study.conditions, 8)
    assert not {each.stimulus for each in further} & {each.hash for each in stored}
    base = [each.correct for each in found if each.condition == "base"]
    assert sum(base) >= 0.9 * len(base)

    assert ended(database, second).label == run.label
    assert answers(database, second) != answers(database, first)
    assert len(ended(database, seven).record["categories"]) == 7
    assert {each.response for each in trials_of(database, seven)} <= set(study.categories)
    assert files_of(settings, run) == ["weights.safetensors"]


@pytest.mark.slow
def test_a_run_survives_a_killed_and_a_frozen_worker_with_the_same_trials(settings, database, study, processes):
    (interrupted,) = queue(settings, database, study, label="interrupted", **LONG)
    first = processes.start("worker", **RESTLESS)
    run = run_when(database, interrupted, lambda run: run.checks)
    wait_for(lambda: "checkpoint.safetensors" in files_of(settings, run))
    first.kill()

    second = processes.start("worker", **RESTLESS)
    resumed = run_when(
        database, interrupted, lambda now: now.worker_id != run.worker_id and now.progress.get("started_from_step")
    )
    assert resumed.status == "running"
    # With the write lock held, so that the worker is not frozen in the middle of a transaction.
    with database.write() as connection:
        connection.execute(runs.select().with_for_update())
        second.send_signal(signal.SIGSTOP)

    processes.start("worker", **RESTLESS)
    run_when(database, interrupted, lambda now: now.worker_id != resumed.worker_id)
    second.send_signal(signal.SIGCONT)
    (undisturbed,) = queue(settings, database, study, label="undisturbed", **LONG)

    assert ended(database, interrupted).checks == ended(database, undisturbed).checks
    assert len(answers(database, interrupted)) == 60
    assert answers(database, interrupted) == answers(database, undisturbed)
    wait_for(lambda: files_of(settings, run) == ["weights.safetensors"])


def test_the_worker_goes_on_after_runs_that_are_cancelled_or_fail(settings, database, study, processes, tmp_path):
    (tmp_path / "broken.safetensors").write_text("not weights")
    (cancelled,) = queue(settings, database, study, **ENDLESS)
    reasons = {
        queue(settings, database, study, network="squeezenet1_1", learning_rate=10)[0]: "diverged",
        queue(settings, database, study, weights=str(tmp_path / "broken.safetensors"))[0]: "not a readable safetensors",
        queue(settings, database, study, network="resnet18", weights="pretrained")[0]: "could not be downloaded",
        queue(settings, database, study, network="nonesuch")[0]: "nonesuch",
        queue(settings, database, study, network="greedy", factory="tests.runs.factories:greedy")[0]: "out of memory",
        queue(settings, database, study, task="matched")[0]: "nobody to match",
        (fatal := queue(settings, database, study, label="fatal")[0]): "killed 3 times",
    }
    with database.write() as connection:
        connection.execute(runs.update().where(runs.c.id == fatal).values(deaths=2, worker_id="gone"))
    (good,) = queue(settings, database, study)
    processes.start("worker", HF_HUB_OFFLINE="1", HF_HOME=str(tmp_path / "empty"), **RESTLESS)

    run = run_when(database, cancelled, lambda run: run.checks)
    with database.write() as connection:
        cancel_run(connection, cancelled, by="test")
    for run_id, reason in reasons.items():
        failed = ended(database, run_id)
        assert (failed.status, trials_of(database, run_id)) == ("failed", [])
        assert reason in failed.error
    assert ended(database, good).status == "done"
    assert (ended(database, cancelled).status, trials_of(database, cancelled), files_of(settings, run)) == (
        "cancelled",
        [],
        [],
    )


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux can limit another process's file sizes")
def test_a_checkpoint_that_does_not_fit_ends_only_that_run(settings, database, study, processes):
    (large,) = queue(settings, database, study, network="resnet18")
    (small,) = queue(settings, database, study, max_epochs=1)
    worker = processes.start("worker", **RESTLESS)
    resource.prlimit(worker.pid, resource.RLIMIT_FSIZE, (30_000_000, 30_000_000))
    run = ended(database, large)
    assert "Is the disk full" in run.error
    assert files_of(settings, run) == []
    assert ended(database, small).status == "done"


def test_train_starts_its_own_worker_and_can_name_a_function(cli, database, study):
    options = ["--factory", "tests.runs.factories:small", "--weights", "scratch", "--set", "images_per_category=40"]
    result = cli("train", "polygons", "mine", *options, "--set", "max_epochs=1")
    assert (result.returncode, result.stderr) == (0, "")
    assert "mine (scratch), seed 0: Reached its limit at step 5" in result.stdout
    assert len(trials_of(database, 1)) == 20 + 400
    refused = cli("train", "polygons", "vgg16", "--set", "batch=3")
    assert (refused.returncode, refused.stderr) == (1, "Error: batch: There is no such setting\n")
