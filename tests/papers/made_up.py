"""A small line-object study, and results of networks that never existed, whose verdicts are known."""

import numpy as np

from app.design.built_in_studies import builtin
from app.design.definition import from_fields
from app.studies.changes import save_study
from ml.stimuli.grid import CELLS
from tests.support import merged

CATEGORIES = list("1234567")
CHOICES = list("1357")


def line_study(database, name, protocol=None, **stimuli):
    protocol = protocol or {"training": {"max_blocks": 1}}
    changes = {"name": name, "stimuli": {"size_px": 48, **stimuli}, "protocol": protocol}
    fields = merged(builtin("line-objects").model_dump(mode="json"), changes)
    return save_study(database, from_fields(fields), by="test")


def by_distance(row, column):
    return 1 - (row + column) / 8


def by_shear(row, column):
    return 1 - column / 8


def by_rotation(row, column):
    return 1 - row / 8


def mostly_by_rotation(row, column):
    return 1 - row / 9 - column / 20


def landscape_result(accuracy, wrong=lambda category: (category + 1) % 7, exemplars=40):
    """`wrong` gives the place of the response to a category's errors."""
    counts, restricted = np.zeros((7, 36, 7), int), np.zeros((4, 36, 4), int)
    for place, cell in enumerate(CELLS):
        hits = round(accuracy(*cell) * exemplars)
        for category in range(7):
            counts[category, place, category] += hits
            counts[category, place, wrong(category)] += exemplars - hits
        for choice in range(4):
            restricted[choice, place, [choice, (choice + 1) % 4]] = hits, exemplars - hits
    return {
        "categories": CATEGORIES,
        "choices": CHOICES,
        "counts": counts.tolist(),
        "restricted_counts": restricted.tolist(),
    }


def similarity_result(coordinate, relational):
    """Each is the similarity in every layer. The bounds are 0.9 and 0.3."""
    layers = ["conv1", "conv2", "fc1", "fc2", "output"]
    return {
        "layers": layers,
        "pairs": 100,
        "mean": [[0.9, 0.3, coordinate, relational]] * len(layers),
        "covariance": [(0.01 * np.eye(4)).tolist()] * len(layers),
    }
