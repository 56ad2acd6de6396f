"""What observers are shown."""

from typing import NamedTuple


class Stimulus(NamedTuple):
    phase: str
    category: str
    condition: str
    expected: str
    hash: str
