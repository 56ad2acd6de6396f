"""`eyetoeye replicate shape` and its page."""

import csv
import html
import io
import re
from dataclasses import replace
from datetime import timedelta
from xml.etree import ElementTree

import pytest

from app.design.network_plan import plan_from
from app.design.observers.observations import Observation, Trial, forced_choice
from app.papers.attempts import find_attempts, queue_missing, with_weights
from app.papers.shape.claims import NETWORK_CLAIMS, PEOPLE_CLAIMS
from app.papers.shape.evidence import Evidence
from app.papers.shape.paper import Shape
from app.papers.shape.regimes import REGIMES, Regime
from app.papers.time_left import time_left
from app.reports import service
from app.runs.queue import cancel_run, queue_runs
from app.runs.storing import store_observations
from app.store.schema import now
from app.store.tables.runs import evaluations, runs
from app.store.tables.trials import observers
from app.studies.changes import save_study
from app.studies.stimuli import stored_stimuli
from ml.errors import RefusedError
from tests.papers.made_up import by_rotation, by_shear, landscape_result, mostly_by_rotation, similarity_result
from tests.reports.sample import add_observer
from tests.runs.helpers import ended
from tests.support import wait_for

PAGE = "/replications/shape"
MISSES_SHEAR = {"base": 1, "rot1": 1, "rot2": 0.9, "shear1": 0.4, "shear2": 0.3}


def steeply_by_rotation(row, column):
    return mostly_by_rotation(row, column) ** 3


def queue(settings, database, *networks, **weight_files):
    experiments = with_weights(Shape(chosen=networks).experiments(), weight_files)
    return queue_missing(settings, database, experiments, by="test")


def attempts_of(database, network="vgg16"):
    return Evidence(database, find_attempts(database, Shape().experiments()), network).attempts


def verdicts(database, network, claims=None):
    evidence = Evidence(database, list(attempts_of(database, network).values()), network)
    claims = claims or [claim for section in NETWORK_CLAIMS.values() for claim in section]
    return [claim.finding(evidence).verdict for claim in claims]


def finish(database, attempt, respond, landscape, similarity):
    """As a worker would, with made-up answers."""
    record = {"stop_reason": "converged", "steps": 100}
    times = {"status": "done", "started_at": now() - timedelta(seconds=64), "finished_at": now()}
    with database.write() as connection:
        connection.execute(runs.update().where(runs.c.id == attempt.run.id).values(record=record, **times))
        shown = [each for each in stored_stimuli(connection, attempt.study.id) if each.phase == "test"]
        for kind, each in attempt.evaluations.items():
            result = landscape if kind == "landscape" else similarity_result(*similarity)
            connection.execute(evaluations.update().where(evaluations.c.id == each.id).values(result=result, **times))
    images = [each._replace(hash=f"{each.hash}-{number}") for number in range(5) for each in shown]
    procedure = attempt.study.procedure
    items = procedure.task.items(images, procedure.test_choices)
    found = [Trial(each, respond(each.stimulus), confidence=1.0) for each in items]
    observations = [forced_choice(found) if procedure.protocol.test.reject else Observation(found)]
    store_observations(database, attempt.study, attempt.run, observations)


@pytest.mark.parametrize("regime", REGIMES.values(), ids=REGIMES)
def test_both_scales_follow_the_papers_recipe(regime):
    quick, paper = regime.plan("vgg16", "quick"), regime.plan("vgg16", "paper")
    lines = regime.stimulus_set == "line-objects"
    assert (paper.effective_learning_rate, paper.weight_decay, paper.weights) == (1e-5, 1e-3, "pretrained")
    assert (paper.batch_size, paper.images_per_category, paper.max_epochs) == (64 if lines else 32, 5000, 5)
    assert (quick.stop_at_convergence, paper.stop_at_convergence) == (True, False)
    assert replace(quick.recipe, stop_at_convergence=False) == paper.recipe
    assert paper.extended_images_per_cell + 5 == (1000 if lines else 100)


def test_the_button_queues_what_is_missing_and_verdicts_follow_the_measurements(settings, database, dashboard):
    empty = dashboard.get(PAGE).text
    assert "Nothing has been run" in empty
    assert ">replicated<" not in empty
    assert dashboard.get(f"{PAGE}/charts/placements.svg").status_code == 404
    assert "known once training has started" in dashboard.post(PAGE).text
    assert queue(settings, database, "vgg16", "alexnet") == 0
    ours = attempts_of(database)
    assert min(ours.values(), key=lambda each: each.run.id).study.name == "shape-all-but-one"
    assert set(verdicts(database, "vgg16")) == {"not run"}

    with database.write() as connection:
        cancel_run(connection, ours["upright"].run.id, by="test")
    assert queue(settings, database, "vgg16") == 3

    as_in_the_paper = {"teaching-1": (0.9, 0.4), "teaching-2": (0.9, 0.7), "upright": (0.5, 0.8)}
    for key, attempt in attempts_of(database).items():
        accuracy = steeply_by_rotation if key == "all-but-one" else mostly_by_rotation
        landscape = landscape_result(accuracy, wrong=lambda category: 6, exemplars=200)
        finish(database, attempt, lambda each: each.category, landscape, as_in_the_paper.get(key, (0.9, 0.9)))
        if key == "fixed":
            # 64 s for 100 steps of 64 images.
            waiting = list(attempts_of(database).values())
            left, training_s = (
                time_left(waiting, 1),
                sum(each.experiment.likely_images for each in waiting[1:]) / 100,
            )
            assert left.is_whole
            assert training_s < left.seconds < training_s + 100
            assert time_left(waiting, 2).seconds == pytest.approx(left.seconds / 2)
    assert set(verdicts(database, "vgg16")) == {"replicated"}
    assert set(verdicts(database, "alexnet")) == {"not run"}
    assert "VGG-16:</strong> 19 replicated. <strong>AlexNet:</strong> 19 not run." in dashboard.get(PAGE).text

    the_opposite = {"teaching-1": (0.4, 0.9), "teaching-2": (0.8, 0.9)}
    for key, attempt in attempts_of(database, "alexnet").items():
        accuracy = (lambda row, column: by_shear(row, column) * 0.8) if key == "upright" else by_shear
        landscape = landscape_result(accuracy, wrong=lambda category: 0)
        finish(database, attempt, lambda each: "1", landscape, the_opposite.get(key, (0.9, 0.4)))
    assert set(verdicts(database, "alexnet")) == {"not replicated"}

    assert ">not run<" not in dashboard.get(PAGE).text.partition('id="figures"')[2]
    assert "Figure 13." in dashboard.get(PAGE, params={"network": "alexnet"}).text
    names = re.findall(r"/charts/([\w-]+)\.json", dashboard.get(PAGE).text)
    assert len(names) == 16
    for name in names:
        assert dashboard.get(f"{PAGE}/charts/{name}.csv").text.count("\n") > 5
    for name in ("teaching-sets", "placements", "upright-people"):
        assert len(ElementTree.fromstring(dashboard.get(f"{PAGE}/charts/{name}.svg").content))
    assert "Nothing has been run" in dashboard.get(PAGE, params={"scale": "paper"}).text


def test_categories_that_learned_every_rotation_do_not_speak_for_the_one_that_did_not(settings, database, dashboard):
    queue(settings, database, "vgg16")
    landscape, upright = landscape_result(by_shear), landscape_result(by_rotation)
    landscape["counts"][2], landscape["restricted_counts"][1] = upright["counts"][2], upright["restricted_counts"][1]
    attempt = attempts_of(database)["all-but-one"]
    finish(database, attempt, lambda each: each.category, landscape, None)

    tab = f"{attempt.study.path}/representations"
    assert "never rotated in training, accuracy follows rotation, and not shear" in dashboard.get(tab).text
    assert "Category 3 (upright)" in dashboard.get(f"{tab}/charts/landscape.csv").text
    beside_people = dashboard.get(f"{tab}/charts/deformations.csv").text
    assert "VGG-16 (quick),rotation,D2,0.25,0.125," in beside_people
    assert beside_people == dashboard.get(f"{PAGE}/charts/all-but-one-people.csv").text


def test_a_network_or_study_that_only_has_the_name_does_not_count(settings, database):
    regime = REGIMES["fixed"]
    study = save_study(database, regime.definition, by="test")
    queue_runs(settings, database, study, replace(regime.plan("alexnet", "quick"), weights="scratch"), by="test")
    assert attempts_of(database, "alexnet")["fixed"].status == "not run"
    with pytest.raises(RefusedError, match=r"must be a \.safetensors file"):
        queue(settings, database, "alexnet", alexnet="scratch")
    for options in ({"chosen": ["lenet"]}, {"weights": [f"lenet={__file__}"]}):
        with pytest.raises(RefusedError, match="not 'lenet'"):
            Shape(**options).experiments()
    save_study(database, replace(regime, settings={"placement": "translated"}).definition, by="test")
    with pytest.raises(RefusedError, match="'shape-fixed' has other stimuli"):
        queue(settings, database, "vgg16")


def test_claims_about_people_rest_on_collected_participants_alone(database, study):
    for group, source, verdict in [
        ("simulated", "simulated", "not run"),
        ("humans", "imported", "not run"),
        ("humans", "collected", "replicated"),
    ]:
        for number in range(4):
            add_observer(database, study, f"{source} {number}", MISSES_SHEAR, group=group, source=source)
        assert verdicts(database, "vgg16", PEOPLE_CLAIMS) == ["not run", verdict]
    with database.write() as connection:
        connection.execute(observers.update().values(exclusion="too fast"))
    assert verdicts(database, "vgg16", PEOPLE_CLAIMS) == ["not run", "not run"]


def test_pages_do_not_wait_for_a_large_study_of_people_but_downloads_do(
    settings, database, study, dashboard, monkeypatch
):
    monkeypatch.setattr(service, "MAX_AWAITED_TRIALS", 10)
    queue(settings, database, "vgg16")
    attempt = attempts_of(database)["upright"]
    finish(database, attempt, lambda each: each.category, landscape_result(by_rotation), (0.5, 0.8))
    tab = f"{attempt.study.path}/representations"
    for own, page, chart in [(study, PAGE, "upright-people"), (attempt.study, tab, "deformations")]:
        for number in (1, 2):
            add_observer(database, own, f"p{number}", MISSES_SHEAR)
        rows = csv.DictReader(io.StringIO(dashboard.get(f"{page}/charts/{chart}.csv").text))
        assert {row["n"] for row in rows if row["observer"] == "People"} == {"2"}
        assert "still being analysed" not in dashboard.get(page).text
        add_observer(database, own, "p3", MISSES_SHEAR)
        assert "still being analysed" in dashboard.get(page).text
        wait_for(lambda page=page: "still being analysed" not in dashboard.get(page).text)


def test_alexnet_runs_from_a_local_file_and_says_so(settings, database, processes, dashboard, monkeypatch):
    from safetensors.torch import save_file
    from torchvision.models import alexnet

    settings.weights_dir.mkdir()
    save_file(alexnet().half().state_dict(), settings.weights_dir / "untrained.safetensors")
    whole_plan = Regime.plan
    monkeypatch.setattr(
        Regime, "plan", lambda *given: replace(whole_plan(*given), images_per_category=1, max_epochs=1, batch_size=6)
    )
    for key in [key for key in REGIMES if key != "fixed"]:
        monkeypatch.delitem(REGIMES, key)
    queue(settings, database, "alexnet", alexnet="untrained.safetensors")
    processes.start("worker")
    run = ended(database, attempts_of(database, "alexnet")["fixed"].run.id)
    assert (run.status, run.record["preprocessing"]["size_px"]) == ("done", 196)
    monkeypatch.undo()
    monkeypatch.setattr(Regime, "plan", lambda regime, *given: plan_from(run.plan))

    page = html.unescape(dashboard.get(PAGE).text)
    assert "AlexNet: Started from the file untrained.safetensors" in page
    assert re.search(r"Did not converge in the regime fixed: [\d.]+% right on training images", page)
    assert verdicts(database, "alexnet")[:2] == ["not replicated", "not run"]


def test_the_command_marks_a_network_whose_weights_fail_as_not_run(cli, tmp_path):
    assert "--weights alexnet=a.safetensors" in cli("replicate", "shape", "--weights", "a.safetensors").stderr
    (tmp_path / "empty.safetensors").write_bytes(b"")
    options = ["--network", "alexnet", "--weights", "alexnet=empty.safetensors", "--figures", "figures"]
    result = cli("replicate", "shape", *options)
    assert result.returncode == 1
    assert result.stdout.count("**not run**") == sum(map(len, NETWORK_CLAIMS.values())) + len(PEOPLE_CLAIMS)
    assert "empty.safetensors" in result.stdout
    assert sorted(path.stem for path in (tmp_path / "figures").glob("*.svg")) == [
        f"alexnet-{name}" for name in ("grid", "line-objects", "polygons", "predicted", "teaching-sets")
    ]
