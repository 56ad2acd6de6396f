"""What every source of labelled images provides."""

from typing import Literal, Protocol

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
