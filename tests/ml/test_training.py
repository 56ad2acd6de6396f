import json
import signal
import sys
from collections import Counter
from dataclasses import replace
from itertools import count

import numpy as np
import pytest
import torch

from ml.convergence import Check, stop_reason
from ml.errors import RefusedError
from ml.models import memory
from ml.models.batches import Curriculum
from ml.models.devices import Device, best_device
from ml.models.networks import Network
from ml.recipe import Recipe
from ml.stimuli.polygons import Polygons
from ml.training import Training

pytestmark = pytest.mark.usefixtures("one_thread")
POLYGONS = Polygons(size_px=64)
CATEGORIES = ["1", "3", "5", "7"]
IMAGES = [POLYGONS.draw("test", category, "base", index) for category in CATEGORIES for index in range(10)]
# 30 steps: a check at 25 and a last one at 30, with epochs that end in the middle of a batch.
SHORT = Recipe(
    "test_resnet", "scratch", batch_size=6, images_per_category=11, max_epochs=4, validation_images_per_category=4
)
DEVICES = [
    pytest.param("cpu"),
    pytest.param("cuda", marks=pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")),
    pytest.param("mps", marks=pytest.mark.skipif(not torch.backends.mps.is_available(), reason="needs Apple's GPU")),
]


def device_of(kind):
    return best_device() if best_device().kind == kind else Device(kind)


class Swatches:
    """A tiny finite set: one category is in colour, and nothing is held out. It notes what is drawn."""

    name = variant = "swatches"
    size_px = 32
    categories = ("red", "grey")
    conditions = ("plain", "odd")

    def __init__(self, validation=0, training=(3, 1)):
        self.validation, self.training, self.drawn = validation, training, []

    def count(self, split, category, condition):
        return {"training": self.training[self.categories.index(category)], "validation": self.validation}.get(split, 2)

    def draw(self, split, category, condition, index):
        assert index < self.count(split, category, condition)
        self.drawn.append((split, condition))
        if category == "grey":
            return np.full((32, 32), 100 + index, np.uint8)
        return np.full((32, 32, 3), (250 - index, 0, 0), np.uint8)


@pytest.mark.parametrize("kind", DEVICES)
def test_a_network_learns_the_polygons_and_stops_at_convergence(kind):
    recipe = Recipe("test_resnet", "scratch", learning_rate=3e-3, validation_images_per_category=10)
    training, reports = Training.start(recipe, POLYGONS, CATEGORIES, 0, device_of(kind)), []
    assert training.train(on_progress=reports.append) == "converged"
    assert [check.step for check in training.checks] == list(range(25, training.step + 1, 25))
    assert reports[-1].checks == tuple(training.checks)
    probabilities = training.network.answer(IMAGES)
    assert probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)
    assert (probabilities.argmax(axis=1) == np.repeat(range(4), 10)).mean() >= 0.9
    record = json.loads(json.dumps(training.record()))
    assert (record["device"], record["stop_reason"], record["shortcut"]) == (kind, "converged", False)


@pytest.mark.parametrize("kind", DEVICES)
@pytest.mark.parametrize("case", ["batch normalisation", "dropout and shortcut", "read-out"])
def test_resuming_anywhere_changes_no_bit(case, kind, small_vgg, tmp_path):
    recipe = SHORT if case == "batch normalisation" else replace(SHORT, factory=small_vgg)
    if case == "read-out":
        recipe = replace(recipe, mode="read-out")
    device, path = device_of(kind), tmp_path / "checkpoint.safetensors"
    whole = Training.start(recipe, POLYGONS, CATEGORIES, 5, device)
    assert whole.train() == "epochs"
    assert whole.record()["shortcut"] == (kind == "cpu" and recipe.factory is not None)

    pieces, stopped_at = Training.start(recipe, POLYGONS, CATEGORIES, 5, device), []
    # The fourth stretch stops between the batches of a check, which first runs all 30 for batch normalisation.
    norm_batches = 30 if case == "batch normalisation" else 0
    for batches in (0, 1, 24, 2, 3 + norm_batches, 2, 99):
        asked = count()
        pieces.train(should_stop=lambda: next(asked) >= batches)  # noqa: B023
        stopped_at.append((pieces.step, len(pieces.checks)))
        pieces.save_checkpoint(path)
        pieces = Training.restore(path, POLYGONS, device)
    assert stopped_at == [(0, 0), (1, 0), (25, 0), (25, 0), (25, 1), (27, 1), (30, 2)]
    assert pieces.checks == whole.checks
    assert json.dumps(pieces.record()) == json.dumps(whole.record())
    torch.testing.assert_close(pieces.network.state_dict(), whole.network.state_dict(), rtol=0, atol=0)
    assert (pieces.network.answer(IMAGES) == whole.network.answer(IMAGES)).all()
    assert list(tmp_path.iterdir()) == [path]


def test_final_weights_answer_as_the_run_did_and_can_start_another(tmp_path):
    training, path = Training.start(SHORT, POLYGONS, CATEGORIES, 0), tmp_path / "final.safetensors"
    assert training.train(seconds=0) is None
    assert training.step == 1
    training.network.save(path)
    assert (Network.load(path).answer(IMAGES) == training.network.answer(IMAGES)).all()
    again = Network(replace(SHORT, weights=str(path)), 64, ["a", "b"], seed=9)
    assert (again.features(IMAGES) == training.network.features(IMAGES)).all()
    with pytest.raises(RefusedError, match="not a checkpoint"):
        Training.restore(path, POLYGONS)


def test_seeds_differ():
    first, second = (Training.start(SHORT, POLYGONS, CATEGORIES, seed) for seed in (0, 1))
    assert first.curriculum.examples(0) != second.curriculum.examples(0)
    assert not torch.equal(first.network.head.weight, second.network.head.weight)


def test_each_epoch_has_every_image_once_in_a_new_order():
    curriculum = Curriculum(SHORT, POLYGONS, CATEGORIES, 0)
    stream = [example for step in range(curriculum.total_steps) for example in curriculum.examples(step)]
    assert len(set(stream[:44])) == 44
    assert Counter(stream[:44]) == Counter(stream[44:88])
    assert stream[:44] != stream[44:88]


@pytest.mark.parametrize("validation", [0, 2])
def test_a_tiny_finite_set_is_learned_without_a_test_image(validation):
    swatches = Swatches(validation)
    recipe = Recipe("test_resnet", "scratch", learning_rate=0.01, batch_size=8)
    training = Training.start(recipe, swatches, swatches.categories, 0)
    assert training.train() == "converged"
    record = training.record()
    assert (record["validation_held_out"], record["training_images"]) == (bool(validation), 4)
    assert set(swatches.drawn) == {("training", "plain"), ("validation" if validation else "training", "plain")}


def test_a_read_out_computes_each_feature_once_and_leaves_the_backbone_alone(monkeypatch, tmp_path):
    sizes, embed = [], Network.embed
    monkeypatch.setattr(Network, "embed", lambda self, batch: sizes.append(len(batch)) or embed(self, batch))
    training = Training.start(replace(SHORT, mode="read-out"), POLYGONS, CATEGORIES, 0)
    before = {name: tensor.clone() for name, tensor in training.network.state_dict().items()}
    training.train(should_stop=lambda: training.step == 10)
    training.save_checkpoint(tmp_path / "half.safetensors")
    resumed = Training.restore(tmp_path / "half.safetensors", POLYGONS)
    resumed.train()
    assert sum(sizes) == 4 * (11 + 4)
    after = resumed.network.state_dict()
    assert [name for name in before if not torch.equal(before[name], after[name])] == ["head.weight", "head.bias"]


@pytest.mark.parametrize(
    ("stimuli", "categories", "seed", "cause"),
    [
        (POLYGONS, ["1", "9"], 0, "no category '9'"),
        (POLYGONS, ["1"], 0, "at least two"),
        (POLYGONS, ["1", "1"], 0, "named once"),
        (POLYGONS, CATEGORIES, -1, "seed"),
        (Swatches(training=(3, 0)), ["red", "grey"], 0, "'grey' has no training images"),
    ],
)
def test_a_run_that_cannot_learn_is_refused(stimuli, categories, seed, cause):
    with pytest.raises(RefusedError, match=cause):
        Training.start(SHORT, stimuli, categories, seed)


def test_a_diverging_loss_is_explained(small_vgg):
    with pytest.raises(RefusedError, match=r"diverged.*learning rate below 10"):
        Training.start(replace(SHORT, factory=small_vgg, learning_rate=10), POLYGONS, CATEGORIES, 0).train()


@pytest.mark.parametrize("kind", DEVICES[:2])
def test_running_out_of_memory_is_explained(kind):
    training = Training.start(SHORT, POLYGONS, CATEGORIES, 0, device_of(kind))
    training.network.model.register_forward_hook(lambda *_: torch.empty(2**58, device=kind))
    for action in (training.train, lambda: training.network.answer(IMAGES)):
        with pytest.raises(RefusedError, match="out of memory"):
            action()


@pytest.mark.skipif(sys.platform != "linux" or torch.cuda.is_available(), reason="only Linux's CPU memory is limited")
def test_a_batch_that_would_get_the_process_killed_is_refused_and_the_next_run_works(monkeypatch):
    assert memory.free_bytes() > 100e6
    greedy = Training.start(replace(SHORT, batch_size=1024), Polygons(size_px=448), CATEGORIES, 0)
    with monkeypatch.context() as patch:
        patch.setattr(memory, "free_bytes", lambda: 300_000_000)
        with pytest.raises(RefusedError, match="out of memory"):
            greedy.train(seconds=0)
    assert Training.start(SHORT, POLYGONS, CATEGORIES, 0).train() == "epochs"


def test_a_write_that_fails_midway_keeps_the_last_checkpoint_and_leaves_nothing_else(tmp_path):
    resource = pytest.importorskip("resource")
    training, path = Training.start(SHORT, POLYGONS, CATEGORIES, 0), tmp_path / "checkpoint.safetensors"
    training.save_checkpoint(path)
    training.train(seconds=0)
    limits, handler = resource.getrlimit(resource.RLIMIT_FSIZE), signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
    resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, limits[1]))
    try:
        with pytest.raises(RefusedError, match="disk full"):
            training.save_checkpoint(path)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)
    assert list(tmp_path.iterdir()) == [path]
    assert Training.restore(path, POLYGONS).step == 0


@pytest.mark.parametrize(
    ("scores", "at_convergence", "expected"),
    [
        ([], True, None),
        ([(0.049, 0.99)], True, "converged"),
        ([(0.05, 1.0)], True, None),
        ([(0.01, 0.985)], True, None),
        ([(0.01, 1.0)], False, None),
        ([(0.5, 0.8)] * 20, True, None),
        ([(0.5, 0.8)] * 21, True, "no improvement"),
        ([(0.5, 0.8)] * 20 + [(0.49, 0.8)], True, None),
        ([(0.5, 0.8)] * 39, False, None),
        ([(0.01, 1.0)] * 40, False, "epochs"),
    ],
)
def test_the_convergence_rule(scores, at_convergence, expected):
    checks = [Check(25 * n, 800 * n, 0, 0, *score) for n, score in enumerate(scores, 1)]
    assert stop_reason(checks, 1000, at_convergence) == expected
