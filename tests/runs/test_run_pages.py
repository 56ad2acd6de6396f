"""What the Runs pages, progress lines and sweeps say of a run's accuracy. The runs are made up."""

import re

import pytest

from app.reports.service import study_estimates
from app.runs.describe import progress_line
from app.runs.queue import find_run
from app.runs.sweeps import find_sweeps
from app.store.schema import now
from app.store.tables.runs import runs
from app.store.tables.trials import trials
from tests.reports.sample import add_observer
from tests.runs.helpers import queue

NETWORK = {"group": "net", "kind": "network", "source": "trained"}


def finish(database, run_id, record, checks=()):
    ended = {"status": "done", "started_at": now(), "finished_at": now(), "record": record, "checks": list(checks)}
    with database.write() as connection:
        connection.execute(runs.update().where(runs.c.id == run_id).values(ended))
        return find_run(connection, run_id)


def in_results(database, study):
    wanted = ("accuracy", "net", "base")
    return next(e for e in study_estimates(database, study) if (e.metric, e.observer, e.condition) == wanted)


def accuracies_shown(page, condition):
    row = re.search(rf'<th scope="row">{condition}</th>(.*?)</tr>', page, re.DOTALL)[1]
    return [float(each) / 100 for each in re.findall(r"([\d.]+)%", row)]


def test_a_matched_runs_page_leaves_out_the_learners_that_results_does(settings, database, study, dashboard):
    (run_id,) = queue(settings, database, study, task="matched", label="net")
    finish(database, run_id, {"outcome": "Replayed 3 participants"})
    for name, accuracy, exclusion in (("a", 1, None), ("b", 0, None), ("c", 1, "too fast")):
        everywhere = dict.fromkeys(study.conditions, accuracy)
        add_observer(database, study, name, everywhere, [1], run_id=run_id, exclusion=exclusion, **NETWORK)
    shown = accuracies_shown(dashboard.get(f"{study.path}/runs/{run_id}").text, "base")
    assert shown == [in_results(database, study).value] == [0.5]


def test_further_images_join_those_that_people_see(settings, database, study, dashboard):
    (run_id,) = queue(settings, database, study, label="net")
    finish(database, run_id, {"stop_reason": "epochs", "steps": 1})
    add_observer(database, study, "net seed 0", dict.fromkeys(study.conditions, 1), run_id=run_id, **NETWORK)
    further = {"study_id": study.id, "observer_id": 1, "phase": "test", "test_set": "extended", "correct": False}
    further |= {"condition": "base", "category": "1", "expected": "1"}
    with database.write() as connection:
        connection.execute(trials.insert(), [further | {"position": 100 + n} for n in range(12)])
    assert accuracies_shown(dashboard.get(f"{study.path}/runs/{run_id}").text, "base") == [1, 0.25]


def test_seeds_that_are_all_perfect_have_the_interval_in_a_sweep_that_they_have_in_results(settings, database, study):
    done = []
    for seed, run_id in enumerate(queue(settings, database, study, label="net", seeds=3)):
        done.append(finish(database, run_id, {"training_images": 10}))
        add_observer(database, study, f"net seed {seed}", dict.fromkeys(study.conditions, 1), run_id=run_id, **NETWORK)
    (sweep,) = find_sweeps(database, study, done)
    assert sweep.accuracy[10].low == pytest.approx(in_results(database, study).low)
    assert sweep.accuracy[10].low < 0.8


@pytest.mark.parametrize("held_out", [True, False])
def test_only_held_out_images_are_called_held_out(settings, database, study, dashboard, held_out):
    (run_id,) = queue(settings, database, study)
    record = {"stop_reason": "converged", "steps": 25, "validation_held_out": held_out}
    record |= {"training_images": 10, "categories": ["1", "3"]}
    run = finish(database, run_id, record, [{"step": 25, "validation_accuracy": 1, "validation_loss": 0.01}])
    assert ("Converged on its training images" in progress_line(run)) != held_out
    assert "10 images of the categories 1, 3" in dashboard.get(f"{study.path}/runs/{run_id}").text
    for path in ("runs", f"runs/{run_id}"):
        words = re.sub(r"<[^>]*>", "", dashboard.get(f"{study.path}/{path}").text).lower()
        assert ("held-out" in words, "on training images" in words) == (held_out, not held_out)
