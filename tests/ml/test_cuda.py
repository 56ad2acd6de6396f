"""What only a CUDA GPU does."""

from dataclasses import replace

import pytest
import torch

from ml import training as training_module
from ml.devices import Device, best_device
from ml.recipe import Recipe
from ml.stimuli.polygons import Polygons
from ml.training import Training
from tests.ml.test_training import Swatches

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
POLYGONS = Polygons(size_px=224)
CATEGORIES = ["1", "3", "5", "7"]
SHORT = Recipe("resnet18", "scratch", batch_size=6, steps=30, validation_images_per_category=2)


def assert_same_run(one, other):
    assert one.checks == other.checks
    torch.testing.assert_close(one.network.state_dict(), other.network.state_dict(), rtol=0, atol=0)


def without_a_graph(monkeypatch, *arguments):
    monkeypatch.setattr(training_module, "can_be_recorded", lambda network: False)
    plain = Training.start(*arguments)
    plain.train()
    return plain


@pytest.mark.parametrize("network", ["caffe_lenet", "caffe_googlenet", "resnet18", "alexnet", "vgg11"])
def test_a_recorded_step_changes_no_bit_wherever_the_run_is_resumed(network, monkeypatch, tmp_path):
    arguments = replace(SHORT, network=network), POLYGONS, CATEGORIES, 3
    first = Training.start(*arguments)
    first.train(should_stop=lambda: first.step == 7)
    first.save_checkpoint(tmp_path / "checkpoint")
    resumed = Training.restore(tmp_path / "checkpoint", POLYGONS)
    resumed.train()
    assert resumed._recorded_step
    assert_same_run(resumed, without_a_graph(monkeypatch, *arguments))


def test_grey_and_colour_batches_can_take_turns(monkeypatch):
    arguments = replace(SHORT, batch_size=2), Swatches(), Swatches.categories, 0
    mixed = Training.start(*arguments)
    mixed.train()
    assert_same_run(mixed, without_a_graph(monkeypatch, *arguments))


@pytest.mark.parametrize("network", ["test_vit", "test_convnext", "mobilenet_v3_small"])
def test_a_seed_gives_the_same_weights_twice(network):
    first, second = (Training.start(replace(SHORT, network=network), POLYGONS, CATEGORIES, 0) for _ in range(2))
    first.train()
    second.train()
    assert_same_run(first, second)


def test_older_cards_float16_learns_and_resumes(tmp_path):
    device = Device(best_device().kind, torch.float16)
    recipe, polygons = Recipe("test_resnet", "scratch", learning_rate=3e-3), Polygons(size_px=64)
    training = Training.start(recipe, polygons, CATEGORIES, 0, device)
    training.train(should_stop=lambda: training.step == 10)
    training.save_checkpoint(tmp_path / "checkpoint")
    assert Training.restore(tmp_path / "checkpoint", polygons, device).train() == "converged"
