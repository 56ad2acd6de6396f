"""A network's answers to every cell of a stimulus set's grid of shears and rotations."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ml.models.networks import Network
from ml.observers.rejection import choose
from ml.stimuli.grid import CELL_NAMES
from ml.stimuli.interface import StimulusSet


def landscape(
    network: Network,
    stimuli: StimulusSet,
    choices: Sequence[str],
    exemplars: int,
    on_shapes: Callable[[int, int], None] = lambda done, total: None,
) -> dict[str, Any]:
    """Count the answers, as JSON. `counts` is categories x cells x responses, among all that were learned.

    `restricted_counts` has the same images of the categories in `choices`, answered among those alone, as people do.
    """
    categories = network.categories
    # Copies of one image would pass for a sample.
    is_census = stimuli.count("test", categories[0], CELL_NAMES[0, 0]) == 1
    exemplars = 1 if is_census else exemplars
    columns = [categories.index(choice) for choice in choices]
    counts = np.zeros((len(categories), len(CELL_NAMES), len(categories)), int)
    restricted = np.zeros((len(categories), len(CELL_NAMES), len(choices)), int)
    with network.evaluating():
        for number, category in enumerate(categories):
            for place, name in enumerate(CELL_NAMES.values()):
                probabilities = network.answer([stimuli.draw("extended", category, name, i) for i in range(exemplars)])
                np.add.at(counts[number, place], probabilities.argmax(1), 1)
                np.add.at(restricted[number, place], choose(probabilities, columns)[0], 1)
                on_shapes(number * len(CELL_NAMES) + place + 1, len(categories) * len(CELL_NAMES))
    return {
        "categories": list(categories),
        "choices": list(choices),
        "is_census": is_census,
        "counts": counts.tolist(),
        "restricted_counts": restricted[columns].tolist(),
    }
