import gc
import tracemalloc
import weakref

import numpy as np
import pytest
import torch

from ml.errors import RefusedError
from ml.models.devices import Device
from ml.models.networks import Network
from ml.observers.rejection import choose, rejection_threshold
from ml.probes import similarity
from ml.probes.landscape import landscape
from ml.probes.layers import find_layers, layer_outputs
from ml.probes.similarity import layer_similarity
from ml.recipe import Recipe
from ml.stimuli.grid import CELLS
from ml.stimuli.line_objects import LineObjects
from ml.stimuli.pairs import Pairs
from ml.stimuli.pixels import pixel_hash
from ml.stimuli.polygons import Polygons

pytestmark = pytest.mark.usefixtures("one_thread")
LINES = LineObjects(size_px=64)


def build(stimuli, **recipe):
    return Network(Recipe(weights="scratch", **recipe), stimuli.size_px, stimuli.categories, 0, Device("cpu"))


def planes(network, image):
    return network.normalise(network.prepare([image])).permute(0, 3, 1, 2)


@torch.no_grad()
def slow_outputs(network, image):
    """One image through a VGG's modules by hand, keeping what each ReLU gives."""
    model, kept, values = network.model.eval(), [], planes(network, image)
    for module in [*model.features, model.avgpool, torch.nn.Flatten(), *model.classifier, network.head]:
        values = module(values)
        if isinstance(module, torch.nn.ReLU) or module is network.head:
            kept.append(values.double().numpy().ravel())
    return kept


def test_similarity_equals_a_slow_obvious_computation(small_vgg, monkeypatch):
    monkeypatch.setattr(similarity, "BATCH_IMAGES", 3)
    network, count = build(LINES, factory=small_vgg), 7
    cosines = []
    for number in range(count):
        basis = slow_outputs(network, LINES.draw("test", "2", "base", number))
        partners = [("2", "base", count + number), ("13456"[number % 5], "base", number // 5)]
        partners += [("2", "rel", number), ("2", "cod", number)]
        others = [slow_outputs(network, LINES.draw("test", *partner)) for partner in partners]
        cosines.append(
            [
                [a @ other[layer] / np.linalg.norm(a) / np.linalg.norm(other[layer]) for other in others]
                for layer, a in enumerate(basis)
            ]
        )
    found = layer_similarity(network, LINES, "2", ["rel", "cod"], count)
    assert found["layers"] == ["conv1", "conv2", "conv3", "conv4", "fc1", "output"]
    np.testing.assert_allclose(found["mean"], np.mean(cosines, axis=0), atol=1e-6)
    covariance = np.array([np.cov(layer) for layer in np.transpose(cosines, (1, 2, 0))])
    np.testing.assert_allclose(found["covariance"][:4], covariance[:4], rtol=0.02, atol=1e-9)
    assert np.ptp(found["mean"][0]) > 1e-4


def test_memory_does_not_grow_with_the_number_of_pairs(small_vgg, monkeypatch):
    network, outputs, alive, held_bytes = build(LINES, factory=small_vgg), [], [], []

    def watched(*arguments):
        found = layer_outputs(*arguments)
        outputs[:] = [each for each in outputs if each() is not None] + [weakref.ref(each) for each in found]
        return found

    def on_pairs(done, total):
        alive.append(sum(each() is not None for each in outputs))
        if done in (10, total):
            gc.collect()
            held_bytes.append(tracemalloc.get_traced_memory()[0])

    monkeypatch.setattr(similarity, "layer_outputs", watched)
    tracemalloc.start()
    layer_similarity(network, LINES, "1", ["rel"], 30, on_pairs)
    tracemalloc.stop()
    assert alive == [0] * 30
    # Less than one 64 px image a pair.
    assert held_bytes[1] - held_bytes[0] < 20 * 64 * 64


def test_a_resnet_is_read_after_each_use_of_its_shared_relu():
    network = build(LINES, network="resnet18")
    layers, image = find_layers(network), LINES.draw("test", "1", "base", 0)
    assert len(layers) == 21
    model, block = network.model, network.model.layer1[0]
    with torch.no_grad():
        first = model.bn1(model.conv1(planes(network, image))).relu()
        expected = [first, block.bn1(block.conv1(model.maxpool(first))).relu(), block(model.maxpool(first))]
    for found, wanted in zip(layer_outputs(network, layers, [image]), expected, strict=False):
        torch.testing.assert_close(found[0].sort().values, wanted.flatten().sort().values, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("name", ["test_vit", "test_efficientnet", "test_convnext"])
def test_other_architectures_have_layers_too(name):
    found = layer_similarity(build(LINES, network=name), LINES, "1", ["rel"], 2)
    assert len(found["layers"]) > 5
    assert np.abs(found["mean"]).max() <= 1 + 1e-5


def test_a_single_image_has_no_interval_and_is_its_own_upper_bound(small_vgg):
    fixed = LineObjects(size_px=64, placement="fixed")
    found = layer_similarity(build(fixed, factory=small_vgg), fixed, "1", ["rel"], 100)
    assert (found["pairs"], found["covariance"]) == (5, None)
    np.testing.assert_allclose(np.array(found["mean"])[:, 0], 1, atol=1e-5)


@pytest.mark.parametrize("available", [2, 3, 7, 30, None])
def test_no_image_is_in_two_pairs(available):
    class Finite(LineObjects):
        def count(self, split, category, condition):
            return available and (min(available, 6) if condition == "rel" else available)

    pairs = Pairs(Finite(size_px=48), "123", "1", ["rel"], 10)
    hashes = [pixel_hash(image) for number in range(pairs.count) for image in pairs.images(number)]
    assert len(set(hashes)) == len(hashes) == 4 * {2: 1, 3: 1, 7: 3, 30: 6, None: 10}[available]


def test_a_category_without_the_condition_is_refused():
    teaching = LineObjects(teaching_set=1)
    with pytest.raises(RefusedError, match="'1' has no test images in the condition 'rel'"):
        Pairs(teaching, teaching.categories, "1", ["rel"], 10)


def test_a_landscape_counts_each_answer_among_all_categories_and_among_peoples():
    class Stripes:
        """The category and the cell, as pixels."""

        def count(self, split, category, condition):
            return None

        def draw(self, split, category, condition, index):
            return np.array([int(category), int(condition[1]), index])

    class Observer:
        """Right without rotation. With it, it says the next category, and failing that the one after."""

        categories, evaluating = ("1", "2", "3"), torch.no_grad

        def answer(self, images):
            return np.array([np.roll([0.6, 0.3, 0.1], category - 1 + (row > 0)) for category, row, _ in images])

    found = landscape(Observer(), Stripes(), ["1", "3"], 4)
    sheared, rotated = CELLS.index((0, 7)), CELLS.index((3, 0))
    assert [found["counts"][0][cell] for cell in (sheared, rotated)] == [[4, 0, 0], [0, 4, 0]]
    assert [[own[cell] for cell in (sheared, rotated)] for own in found["restricted_counts"]] == [
        [[4, 0], [0, 4]],
        [[0, 4], [4, 0]],
    ]


@pytest.mark.parametrize(("jitter", "images"), [(True, 2), (False, 1)])
def test_a_landscape_of_a_real_network_counts_each_different_image_once(small_vgg, jitter, images):
    polygons = Polygons(size_px=32, jitter=jitter)
    network = Network(Recipe(weights="scratch", factory=small_vgg), 32, "17", 0, Device("cpu"))
    assert (np.sum(landscape(network, polygons, "17", 2)["counts"], axis=2) == np.full((2, 36), images)).all()


@pytest.mark.parametrize("count", [1, 19, 20, 204])
def test_the_threshold_is_the_highest_that_accepts_95_percent_of_held_out_images(count):
    confidences = np.random.default_rng(count).uniform(size=count)
    threshold = rejection_threshold(confidences)
    assert (confidences >= threshold).mean() >= 0.95 > (confidences > threshold).mean()


def test_confidence_is_among_the_open_choices_even_when_they_have_no_probability():
    choices, confidences = choose(np.array([[0.1, 0.6, 0.3], [0, 1, 0]], np.float32), [0, 2])
    assert choices.tolist() == [1, 0]
    assert confidences == pytest.approx([0.75, 0.5])
