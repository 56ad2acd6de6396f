"""Caffe's LeNet and GoogLeNet, against their published definitions and against plain layers."""

import numpy as np
import pytest
import torch
from torch import nn

from ml.errors import RefusedError
from ml.models.caffe import LeNet, LocalResponseNorm
from ml.models.devices import Device
from ml.models.networks import Network
from ml.models.sparse_convolution import convolve_ink
from ml.recipe import Recipe
from ml.stimuli.svrt.images import Svrt
from ml.training import Training

CPU = Device("cpu")


def recipe(network, **changes):
    return Recipe(**{"network": network, "weights": "scratch", "learning_rate": 1e-3} | changes)


def parameters(module):
    return sum(each.numel() for each in module.parameters())


def drawings(problem, size_px, count):
    return [Svrt(problem, size_px=size_px).draw("test", str(index % 2), "base", index) for index in range(count)]


@pytest.mark.parametrize(("size_px", "expected"), [(64, 4_252_072), (128, 21_052_072)])
def test_lenet_has_caffes_parameters(size_px, expected):
    assert parameters(Network(recipe("caffe_lenet"), size_px, "01", device=CPU)) == expected


def test_googlenet_has_caffes_parameters_maps_and_starting_weights():
    network = Network(recipe("caffe_googlenet"), 224, "01", device=CPU)
    assert parameters(network) == 10_309_430
    assert parameters(network) - parameters(network.model.auxiliaries) == 5_975_602
    maps = network.activations(drawings(1, 224, 1), ["stem", "inceptions.3b", "inceptions.4e", "inceptions.5b"])
    assert [each.shape[1:] for each in maps.values()] == [(192, 56, 56), (480, 28, 28), (832, 14, 14), (1024, 7, 7)]
    layer = network.model.inceptions["4a"].branches[2][1][0]
    assert layer.kernel_size == (5, 5)
    assert layer.weight.abs().max().item() == pytest.approx((3 / (16 * 25)) ** 0.5, rel=0.01)
    assert (layer.bias == 0.2).all()
    assert not network.head.bias.any()


def test_local_response_normalisation_is_torchs():
    maps = 100 * torch.randn(2, 9, 4, 4, generator=torch.Generator().manual_seed(0))
    torch.testing.assert_close(LocalResponseNorm()(maps), nn.LocalResponseNorm(5, 1e-4, 0.75)(maps))


@pytest.mark.parametrize(("problem", "size_px"), [(4, 64), (16, 66), (1, 128)])
def test_convolving_ink_alone_gives_the_dense_maps_and_gradients(problem, size_px):
    torch.manual_seed(0)
    model = LeNet(size_px)
    for layer in (model.conv1, model.conv2):
        nn.init.normal_(layer.bias)
    grey = torch.tensor(np.stack(drawings(problem, size_px, 6)))[:, None] / 256
    # Ink in a corner, where windows are cut short.
    grey[1, 0, -1, -1] = grey[2, 0, 0, 0] = 0.5
    dense = model.pool(model.conv2(model.pool(model.conv1(grey))))
    sparse = convolve_ink(model.conv1, model.conv2, grey)
    torch.testing.assert_close(sparse, dense, atol=1e-4, rtol=0)
    weights, learned = torch.randn(dense.shape), [*model.conv1.parameters(), *model.conv2.parameters()]
    for ours, theirs in zip(*(torch.autograd.grad(maps, learned, weights) for maps in (sparse, dense)), strict=True):
        assert (ours - theirs).norm() < 1e-3 * theirs.norm()


def test_photographs_and_odd_sizes_take_the_dense_layers():
    photograph = np.random.default_rng(0).integers(0, 256, (64, 64, 3), np.uint8)
    for image in (photograph, drawings(1, 65, 1)[0]):
        assert Network(recipe("caffe_lenet"), len(image), "01", device=CPU).answer([image]).sum() == pytest.approx(1)


def test_lenet_learns_an_easy_problem_in_the_steps_asked_for():
    plan = recipe("caffe_lenet", steps=150, batch_size=32, stop_at_convergence=False)
    training = Training.start(plan, Svrt(4, size_px=64), "01", 0)
    training.train()
    assert training.step == 150
    assert training.checks[-1].validation_accuracy > 0.65


def test_googlenet_trains_its_auxiliary_heads_and_resumes_exactly(tmp_path):
    plan = recipe("caffe_googlenet", steps=2, batch_size=2, validation_images_per_category=1)
    stimuli = Svrt(2, size_px=64)
    training = Training.start(plan, stimuli, "01", 0, CPU)
    biases = training.network.model.auxiliaries["4d"].classifier.bias
    training.train(seconds=0)
    # Adam's first step is as large as its rate, which is doubled for biases.
    assert biases.abs().tolist() == pytest.approx([2e-3, 2e-3], rel=1e-3)
    training.save_checkpoint(tmp_path / "checkpoint")
    resumed = Training.restore(tmp_path / "checkpoint", stimuli, CPU)
    for each in (training, resumed):
        each.train()
    assert resumed.checks == training.checks


def test_there_are_no_pretrained_weights():
    with pytest.raises(RefusedError, match="Set weights to 'scratch'"):
        Network(Recipe(network="caffe_lenet"), 64, "01")
