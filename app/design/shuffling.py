"""A random order that a seed gives again, for good."""

import hashlib
from collections.abc import Sequence


def shuffled[Item](items: Sequence[Item], seed: str) -> list[Item]:
    """Sorted by a hash, which no library upgrade can change and no part of the order gives away."""
    order = sorted(range(len(items)), key=lambda index: hashlib.sha256(f"{seed}:{index}".encode()).digest())
    return [items[index] for index in order]
