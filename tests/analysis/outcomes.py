"""Made-up right and wrong answers."""

import numpy as np


def random_outcomes(names, images, seed=0):
    """Everyone finds the same images easy."""
    rng = np.random.default_rng(seed)
    ease = rng.uniform(0.2, 1, images)
    return {name: rng.random(images) < ease for name in names}


def scoring(*hits, of=20):
    """One observer's answers, with this many right in each condition."""
    return [int(image < count) for count in hits for image in range(of)]
