import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ml.observers.features import FrozenFeatures
from ml.observers.online import RIDGE, OnlineReadout
from ml.recipe import Recipe
from ml.stimuli.polygons import Polygons

CATEGORIES = ["a", "b", "c", "d"]


def clusters(seed, trials, dimensions, noise):
    random = np.random.default_rng(seed)
    labels = random.integers(0, 4, trials)
    return 3 + random.normal(size=(4, dimensions))[labels] + noise * random.normal(size=(trials, dimensions)), labels


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.integers(0, 1000), st.integers(2, 60))
def test_each_answer_is_that_of_ridge_regression_on_the_earlier_trials(seed, dimensions):
    features, labels = clusters(seed, 40, dimensions, noise=2)
    learner = OnlineReadout(CATEGORIES)
    answers = [learner.trial(row, CATEGORIES[label]) for row, label in zip(features, labels, strict=True)]
    units = features / np.linalg.norm(features, axis=1, keepdims=True)
    for n in range(1, 40):
        mean, targets = units[:n].mean(axis=0), np.eye(4)[labels[:n]]
        centred = units[:n] - mean
        weights = np.linalg.solve(centred.T @ centred + RIDGE * np.eye(dimensions), centred.T @ targets)
        assert answers[n] == CATEGORIES[((units[n] - mean) @ weights + targets.mean(axis=0)).argmax()]


def test_it_learns_from_few_examples_and_not_from_test_trials():
    features, labels = clusters(0, 80, 100, noise=1)
    plain, tested = OnlineReadout(CATEGORIES), OnlineReadout(CATEGORIES)
    correct = []
    for row, label in zip(features, labels, strict=True):
        tested.answer(100 - row)
        expected = tested.answer(row)
        assert plain.trial(row, CATEGORIES[label]) == tested.trial(row, CATEGORIES[label]) == expected
        correct.append(expected == CATEGORIES[label])
    assert np.mean(correct[40:]) >= 0.95


def test_the_first_answer_is_a_seeded_guess():
    guesses = [[OnlineReadout(CATEGORIES, seed).trial(np.ones(3), truth) for truth in "ab"] for seed in range(30)]
    assert all(first == second for first, second in guesses)
    assert {first for first, _ in guesses} == set(CATEGORIES)


def test_repeated_and_empty_features_do_no_harm():
    learner = OnlineReadout(CATEGORIES)
    lessons = [(np.zeros(2), "a"), (np.array([1.0, 0]), "b"), (np.array([0, 1.0]), "c")]
    for row, category in lessons * 70:
        learner.trial(row, category)
    assert [learner.answer(row) for row, _ in lessons] == ["a", "b", "c"]


@pytest.mark.usefixtures("one_thread")
def test_each_images_features_are_computed_once():
    a, b, c = (Polygons(size_px=64).draw("training", "1", "base", index) for index in range(3))
    frozen, computed = FrozenFeatures(Recipe("test_resnet", "scratch"), 64), []
    first, second = frozen.of([a, b, a.copy()], computed.append), frozen.of([c, b], computed.append)
    assert computed == [2, 1]
    assert (first[0] == first[2]).all() and (first[1] == second[1]).all() and (first[0] != first[1]).any()
    assert frozen.of([]).shape == (0, first.shape[1])


def taught(features, labels):
    learner = OnlineReadout(CATEGORIES)
    for row, label in zip(features, labels, strict=True):
        learner.trial(row, CATEGORIES[label])
    return learner


def test_the_threshold_comes_from_refitting_without_every_showing_of_each_image():
    features, labels = clusters(1, 25, 30, noise=1)
    shown = np.array([*range(25), *range(10)])
    others = (shown[shown != image] for image in range(25))
    confidences = [taught(features[rest], labels[rest]).confidence(features[n]) for n, rest in enumerate(others)]
    assert taught(features[shown], labels[shown]).rejection_threshold() == pytest.approx(sorted(confidences)[1])


def test_it_accepts_95_percent_of_new_images_of_its_categories_and_rejects_those_of_others():
    accepted, accepted_strangers = [], []
    for seed in range(20):
        features, labels = clusters(seed, 110, 100, noise=1)
        learner = taught(features[:60], labels[:60])
        threshold = learner.rejection_threshold()
        accepted += [learner.confidence(row) >= threshold for row in features[60:]]
        accepted_strangers += [learner.confidence(row) >= threshold for row in clusters(100 + seed, 20, 100, 1)[0]]
    assert np.mean(accepted) == pytest.approx(0.95, abs=0.025)
    assert np.mean(accepted_strangers) < 0.1


def test_where_each_category_is_one_image_it_accepts_those_and_rejects_a_blend():
    images = np.eye(4)
    learner = taught(np.tile(images, (10, 1)), list(range(4)) * 10)
    assert min(map(learner.confidence, images)) >= learner.rejection_threshold() > learner.confidence(images[:2].sum(0))
