import numpy as np
import pytest
import torch
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from torch import nn
from torchvision.models import vgg

from ml.models import shortcut
from ml.models.devices import Device
from ml.models.networks import Network
from ml.recipe import Recipe
from ml.stimuli.polygons import Polygons

pytestmark = pytest.mark.usefixtures("one_thread")
ALWAYS = float("inf")
VGG_16 = [4, 4, "M", 6, 6, "M", 8, 8, 8, "M", 8, 8, 8, "M", 8, 8, 8, "M"]


def narrow_alexnet():
    return nn.Sequential(
        *(nn.Conv2d(3, 6, 11, 4, 2), nn.ReLU(True), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(6, 8, 5, padding=2), nn.ReLU(True), nn.MaxPool2d(3, 2)),
        *(nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(True), nn.Conv2d(8, 8, 3, padding=1), nn.ReLU(True)),
        nn.MaxPool2d(3, 2),
    )


def pairs(low, high):
    return st.tuples(st.integers(low, high), st.integers(low, high))


convolutions = st.builds(nn.Conv2d, st.just(3), st.just(3), pairs(1, 4), pairs(1, 2), pairs(0, 3), bias=st.booleans())
layers = convolutions | st.builds(nn.MaxPool2d, pairs(1, 3), pairs(1, 2)) | st.builds(nn.ReLU)
odd_stacks = st.builds(lambda first, rest: nn.Sequential(first, *rest), convolutions, st.lists(layers, max_size=4))


@st.composite
def batches(draw, smallest_px):
    height, width = draw(pairs(smallest_px, smallest_px + 40))
    channels = draw(st.sampled_from([1, 3]))
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    kinds = draw(
        st.lists(st.sampled_from(["blank", "full", "patch", "solid", "border", "specks"]), min_size=1, max_size=4)
    )
    images = np.empty((len(kinds), height, width, channels), np.uint8)
    images[:] = random.integers(0, 256, channels)
    for image, kind in zip(images, kinds, strict=True):
        top, left = random.integers(0, (height, width))
        region = {
            "blank": np.s_[:0],
            "full": np.s_[:],
            "border": np.s_[top:, : left + 1],
            "specks": random.random((height, width)) < 0.005,
        }.get(kind, np.s_[top : top + 12, left : left + 9])
        image[region] = 0 if kind == "solid" else random.integers(0, 256, image[region].shape)
    return np.concatenate([images, images[: draw(st.integers(0, 2))]])


def normalise(pixels):
    return (pixels - torch.tensor([120.0, 110, 100])) / 60


def initialise(stack):
    torch.manual_seed(0)
    for name, weight in stack.named_parameters():
        nn.init.kaiming_normal_(weight) if name.endswith("weight") else nn.init.normal_(weight, 0.1, 0.2)
    return stack


def logits_and_gradients(maps, weights):
    logits = maps.float().flatten(1) @ torch.randn(maps[0].numel(), 4, generator=torch.Generator().manual_seed(0))
    return [logits, *torch.autograd.grad(logits.mean() + logits[:, 0].sum(), list(weights))]


def assert_close(ours, dense, tolerance=1e-4):
    for one, other in zip(ours, dense, strict=True):
        assert one.shape == other.shape
        assert (one - other).norm() <= tolerance * other.norm() + 1e-6


def assert_same_function(stack, images):
    assert shortcut.suits(initialise(stack))
    dense = normalise(torch.from_numpy(images)).permute(0, 3, 1, 2)
    for layer, output in zip(
        stack, shortcut.run(stack, shortcut.make_plan(stack, images, ALWAYS), normalise), strict=True
    ):
        dense, ours = layer(dense), output()
        assert_close([ours], [dense], 1e-5)
    assert_close(logits_and_gradients(ours, stack.parameters()), logits_and_gradients(dense, stack.parameters()))


@settings(derandomize=True, deadline=None, max_examples=40)
@given(batches(32))
def test_vgg_has_the_dense_activations_logits_and_gradients(images):
    assert_same_function(vgg.make_layers(VGG_16), images)


@settings(derandomize=True, deadline=None, max_examples=40)
@given(batches(63))
def test_alexnet_has_the_dense_activations_logits_and_gradients(images):
    assert_same_function(narrow_alexnet(), images)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(odd_stacks, batches(20))
def test_any_plain_stack_has_the_dense_activations_logits_and_gradients(stack, images):
    try:
        stack(torch.zeros(1, 3, *images.shape[1:3]))
    except RuntimeError:
        assume(False)
    assert_same_function(stack, images)


def polygons(count, size_px=224):
    return [Polygons(size_px=size_px).draw("test", "1357"[n % 4], "base", n) for n in range(count)]


def test_bfloat16_does_not_lose_the_long_sums_of_blank_rows():
    stack, images = initialise(vgg.make_layers([16, 16, "M", 16])), np.stack(polygons(4))[..., None]
    dense = stack(normalise(torch.from_numpy(images)).permute(0, 3, 1, 2))
    *_, output = shortcut.run(stack, shortcut.make_plan(stack, images), lambda rows: normalise(rows).bfloat16())
    ours, exact = (torch.autograd.grad(maps.float().mean(), list(stack.parameters())) for maps in (output(), dense))
    assert_close(ours, exact, 0.05)


@pytest.mark.parametrize("name", ["vgg16", "alexnet"])
def test_the_real_networks_take_it_and_give_the_dense_logits(name):
    network = Network(Recipe(name, "scratch"), 224, "1357", device=Device("cpu")).eval()
    images = polygons(2)
    assert network.takes_shortcut(images)
    batch = network.prepare(images)
    with torch.no_grad():
        assert_close([network(batch)], [network.head(network.model(network.normalise(batch).permute(0, 3, 1, 2)))])
    assert not network.takes_shortcut(list(np.random.default_rng(0).integers(0, 256, (2, 224, 224), np.uint8)))


def test_a_network_gives_the_same_gradients_and_layer_activations_without_it(small_vgg, monkeypatch):
    network = Network(Recipe(factory=small_vgg), 96, "1357", device=Device("cpu"))
    images, names = polygons(3, 96), ["features.0", "features.1", "features.7", "features", "classifier.1"]

    def results():
        activations = network.activations(images, names)
        logits = network(network.prepare(images))
        return [activations[name] for name in names] + logits_and_gradients(logits, network.parameters())

    assert network.takes_shortcut(images)
    ours = results()
    monkeypatch.setattr(shortcut, "suits", lambda stack: False)
    assert not network.takes_shortcut(images)
    assert_close(ours, results())
    assert ours[0].min() < 0 == ours[1].min()


def test_copies_of_an_image_cost_nothing():
    stack, images = vgg.make_layers(VGG_16), np.stack(polygons(2))[..., None]
    once, often = (shortcut.make_plan(stack, images[order]) for order in ([0, 1], [0, 1, 1, 0, 1]))
    assert [len(each.patches) for each in often.sharings] == [len(each.patches) for each in once.sharings]


def test_scattered_ink_turns_it_off():
    images = np.full((2, 64, 64, 1), 255, np.uint8)
    images[0, 1::4, 1::4] = images[1, 2::4, 2::4] = 0
    assert shortcut.make_plan(vgg.make_layers(VGG_16), images) is None


@pytest.mark.parametrize(
    "layer",
    [
        nn.BatchNorm2d(3),
        nn.Dropout(),
        nn.Conv2d(3, 3, 3, dilation=2),
        nn.Conv2d(3, 3, 3, groups=3),
        nn.Conv2d(3, 3, 3, padding="same"),
        nn.Conv2d(3, 3, 3, padding=1, padding_mode="reflect"),
        nn.MaxPool2d(3, padding=1),
        nn.MaxPool2d(2, ceil_mode=True),
    ],
    ids=str,
)
def test_other_layers_turn_it_off(layer):
    assert not shortcut.suits(nn.Sequential(nn.Conv2d(3, 3, 3), layer))
