"""A network is scored with the batch-normalisation statistics of its present weights."""

import sys
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch
from torch import nn

from ml.models.networks import Network
from ml.recipe import Recipe
from ml.stimuli.polygons import Polygons
from ml.training import Training

pytestmark = pytest.mark.usefixtures("one_thread")
POLYGONS = Polygons(size_px=32)
CATEGORIES = ["1", "7"]
RECIPE = Recipe(
    weights="scratch", factory="lagging:build", learning_rate=0.02, steps=50, validation_images_per_category=20
)
MNASNET_MOMENTUM = 0.0003


class Frozen(nn.BatchNorm2d):
    def train(self, mode=True):
        return super().train(False)


def build():
    frozen = Frozen(3)
    frozen.running_mean.fill_(2)
    return nn.Sequential(
        frozen,
        nn.Conv2d(3, 8, 3),
        nn.Dropout(0.1),
        nn.BatchNorm2d(8, momentum=MNASNET_MOMENTUM),
        nn.ReLU(),
        nn.Conv2d(8, 16, 3, stride=2),
        nn.BatchNorm2d(16, momentum=MNASNET_MOMENTUM),
        nn.ReLU(),
        nn.AdaptiveMaxPool2d(1),
        nn.Flatten(),
        nn.Linear(16, 10),
    )


@pytest.fixture(autouse=True)
def _factory(monkeypatch):
    monkeypatch.setitem(sys.modules, "lagging", SimpleNamespace(build=build))


def accuracy_on_test_images(network, polygons):
    images = [polygons.draw("test", category, "base", index) for category in network.categories for index in range(50)]
    return (network.answer(images).argmax(1) == np.repeat([0, 1], 50)).mean()


def test_checks_the_test_and_saved_weights_show_what_was_learned(tmp_path):
    training = Training.start(RECIPE, POLYGONS, CATEGORIES, 0)
    training.train()
    training.network.save(tmp_path / "weights.safetensors")
    assert training.checks[-1].validation_accuracy >= 0.85
    assert accuracy_on_test_images(training.network, POLYGONS) >= 0.85
    assert accuracy_on_test_images(Network.load(tmp_path / "weights.safetensors"), POLYGONS) >= 0.85


def test_statistics_are_those_of_training_images_without_dropout_and_frozen_ones_stay():
    training = Training.start(replace(RECIPE, steps=10), POLYGONS, CATEGORIES, 0)
    training.train()
    model, curriculum = training.network.model, training.curriculum
    images = [curriculum.draw(each) for step in range(8) for each in curriculum.examples(step)]
    given = training.network.activations(images, ["1"])["1"]
    torch.testing.assert_close(model[3].running_mean, given.mean((0, 2, 3)), atol=0.01, rtol=0.01)
    torch.testing.assert_close(model[3].running_var, given.var((0, 2, 3)), atol=0, rtol=0.02)
    assert model[3].momentum == MNASNET_MOMENTUM
    assert model[0].running_mean.tolist() == [2, 2, 2]
    assert training.record()["batch_norm_images"] == 256


def test_a_read_out_keeps_the_statistics_that_its_backbone_came_with():
    training = Training.start(replace(RECIPE, mode="read-out", steps=2), POLYGONS, CATEGORIES, 0)
    training.train()
    assert training.network.model[3].running_var.tolist() == [1] * 8
    assert training.record()["batch_norm_images"] is None


@pytest.mark.slow
def test_mnasnet_from_scratch_answers_as_well_as_it_trained():
    polygons, recipe = Polygons(size_px=48), Recipe("mnasnet0_5", "scratch", learning_rate=1e-3, batch_size=16)
    training = Training.start(replace(recipe, steps=600), polygons, ["1", "3"], 0)
    training.train()
    assert accuracy_on_test_images(training.network, polygons) >= 0.9
