"""What the rest of `ml` may ask of a backbone, whichever model it is."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from typing import Any, cast

from torch import Tensor, nn

from ml.models.devices import Device

# Turns pixels into a model's input values, with the channels last in both.
Normalise = Callable[[Tensor], Tensor]
# For some of a model's modules, a function to call with that module's output.
Watchers = Mapping[nn.Module, Callable[[Tensor], None]]


@dataclass(frozen=True)
class Preprocessing:
    """The whole image is resized, never cropped, so that the network sees all that people see."""

    size_px: int
    mean: Sequence[float]
    sd: Sequence[float]
    interpolation: str = "bilinear"


@dataclass(frozen=True)
class Backbone:
    """A model without its last layer. One that runs or learns in its own way has a subclass, in its own file."""

    model: nn.Module
    preprocessing: Preprocessing
    feature_count: int
    library: str
    weights_source: str

    def attach(self, head: nn.Linear) -> None:
        """Prepare the new last layer, and anything else that depends on the number of categories."""

    def run(self, batch: Tensor, normalise: Normalise, device: Device, watchers: Watchers) -> Tensor:
        """Return the model's output for a batch of pixels, and show the watchers their modules' outputs."""
        planes = normalise(batch).permute(0, 3, 1, 2).contiguous(memory_format=device.layout)
        with watching(watchers):
            return cast(Tensor, self.model(planes))

    def takes_shortcut(self, batch: Tensor) -> bool:
        """Return whether `run` takes the blank-background shortcut for this batch, which a run's record states."""
        return False

    def parameter_groups(self, parameters: list[Tensor], learning_rate: float) -> list[dict[str, Any]]:
        """Sort the parameters that are to learn into the optimiser's groups."""
        return [{"params": parameters}]

    def auxiliary_loss(self, labels: Tensor) -> Tensor | float:
        """Return what the model adds to the loss of the latest training batch."""
        return 0.0


@contextmanager
def watching(watchers: Watchers) -> Iterator[None]:
    """Call a module's watcher whenever that module runs inside the block."""
    with ExitStack() as hooks:
        for module in watchers:
            hooks.enter_context(module.register_forward_hook(lambda layer, _, output: watchers[layer](output)))
        yield
