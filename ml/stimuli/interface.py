"""What every source of labelled images provides."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, Protocol

from ml.registry import Option
from ml.stimuli.pixels import Pixels

# Separate streams, so that no image is in two of them. People learn from the start of `training`, networks from all
# of it. `validation` decides when training stops. `test` is shared by all observers; `extended` is for networks alone.
Split = Literal["training", "validation", "test", "extended"]


class StimulusSet(Protocol):
    """Square images by random access: the same arguments always give the same pixels."""

    @property
    def name(self) -> str: ...

    @property
    def variant(self) -> str: ...

    @property
    def size_px(self) -> int: ...

    @property
    def categories(self) -> tuple[str, ...]: ...

    @property
    def conditions(self) -> tuple[str, ...]:
        """The first is the one that observers are trained on."""

    def count(self, split: Split, category: str, condition: str) -> int | None:
        """How many different images there are, or None where a generator never runs out."""

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels: ...


@dataclass(frozen=True)
class GeneratedSet:
    """A stimulus set that is drawn on demand, as the registry lists it."""

    name: str
    open: Callable[..., StimulusSet]
    """Takes by keyword `seed`, `jitter`, and whichever of `size_px` and the options were given."""
    options: tuple[Option, ...] = ()
    is_battery: bool = False
    """Whether its conditions are separate problems, each learned and tested by itself."""
    family: str | None = None
    """What lists call it, if it is one of many sets that are alike."""
