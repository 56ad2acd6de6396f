"""A network as an observer: pixels in, answers out."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from importlib.metadata import version
from pathlib import Path
from platform import python_version
from typing import Any, cast

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn import functional

from ml.allocator import keep_freed_memory
from ml.errors import RefusedError
from ml.models.backbones import build_backbone
from ml.models.batches import stack_images
from ml.models.devices import Device, best_device
from ml.models.interface import Preprocessing, Watchers
from ml.models.memory import explaining_memory_errors
from ml.models.tensor_files import read_tensors, write_tensors
from ml.models.weights import load_strictly, weights_hash
from ml.recipe import Recipe
from ml.stimuli.pixels import Pixels

# Told how many images are done, after each batch. Raise from it to stop.
OnImages = Callable[[int], None]
# No backbone has a module of this name, which starts with the separator.
HEAD = ".head"


class Network(nn.Module):
    """A backbone, its preprocessing and a new last layer with one output per category.

    The tensor methods take bytes on the device, as `prepare` gives them: batch x height x width x 1 or 3.
    """

    mean: Tensor
    sd: Tensor

    @explaining_memory_errors()
    def __init__(
        self,
        recipe: Recipe,
        size_px: int,
        categories: Sequence[str],
        seed: int = 0,
        device: Device | None = None,
        *,
        load_weights: bool = True,
    ) -> None:
        super().__init__()
        self.recipe, self.size_px, self.categories = recipe, size_px, tuple(categories)
        self.device = device or best_device()
        keep_freed_memory()
        torch.manual_seed(seed)
        self.backbone = backbone = build_backbone(recipe, size_px, load_weights=load_weights)
        self.model, self.preprocessing, self.library = backbone.model, backbone.preprocessing, backbone.library
        self.head = nn.Linear(backbone.feature_count, len(self.categories))
        backbone.attach(self.head)
        self.origin = {"source": backbone.weights_source, "sha256": weights_hash(self.model) if load_weights else None}
        self.register_buffer("mean", 255 * torch.tensor(self.preprocessing.mean), persistent=False)
        self.register_buffer("sd", 255 * torch.tensor(self.preprocessing.sd), persistent=False)
        self.to(self.device.kind, memory_format=self.device.layout)  # type: ignore[call-overload]

    def answer(self, images: Sequence[Pixels], on_images: OnImages | None = None) -> NDArray[np.float32]:
        """Return probabilities: one row per image, one column per category in the order of `self.categories`."""
        probabilities = self._evaluate(lambda batch: self(batch).softmax(1), images, on_images)
        return probabilities.reshape(len(images), len(self.categories))

    def features(self, images: Sequence[Pixels], on_images: OnImages | None = None) -> NDArray[np.float32]:
        """Return what the last layer is given: one row per image."""
        return self._evaluate(self.embed, images, on_images).reshape(len(images), self.head.in_features)

    @contextmanager
    def evaluating(self) -> Iterator[None]:
        """Answer without learning. Put many batches in one block, and the weights are converted to 16 bits once."""
        self.eval()
        with explaining_memory_errors(), torch.no_grad(), self.device.autocast():
            yield

    def _evaluate(
        self, function: Callable[[Tensor], Tensor], images: Sequence[Pixels], on_images: OnImages | None
    ) -> NDArray[np.float32]:
        outputs = []
        with self.evaluating():
            for start in range(0, len(images), self.recipe.batch_size):
                end = min(start + self.recipe.batch_size, len(images))
                outputs.append(function(self.prepare([images[index] for index in range(start, end)])))
                if on_images:
                    on_images(end)
        values: NDArray[np.float32] = torch.cat(outputs).cpu().numpy() if outputs else np.empty(0, np.float32)
        if not np.isfinite(values).all():
            raise RefusedError("The network's outputs are not finite numbers: its weights are damaged or diverged.")
        return values

    def prepare(self, images: Sequence[Pixels]) -> Tensor:
        """Move a batch of images to the device, and resize it there if the network needs another size."""
        batch = self.device.send(torch.from_numpy(stack_images(images)))
        size = (self.preprocessing.size_px, self.preprocessing.size_px)
        if batch.shape[1:3] == size:
            return batch
        planes = batch.permute(0, 3, 1, 2).float()
        planes = functional.interpolate(planes, size, mode=self.preprocessing.interpolation, antialias=True)
        return planes.round().clamp(0, 255).byte().permute(0, 2, 3, 1).contiguous()

    def normalise(self, pixels: Tensor) -> Tensor:
        """Scale pixels as the model expects, with the channels last. Grey becomes three channels here."""
        width, channels = pixels.shape[-2], max(pixels.shape[-1], len(self.mean))
        pixels = (255 - pixels if self.recipe.invert else pixels).expand(*pixels.shape[:-1], channels)
        # A line at a time, since torch does not vectorise over an axis of three.
        lines = pixels.flatten(-2).float().sub_(self.mean.expand(width, channels).flatten())
        return lines.div_(self.sd.expand(width, channels).flatten()).view(pixels.shape)

    def embed(self, batch: Tensor) -> Tensor:
        return self._run_backbone(batch, {})

    def activations(self, images: Sequence[Pixels], layers: Sequence[str]) -> dict[str, Tensor]:
        """Return the outputs of the backbone's modules with these names, such as "features.1", for one batch.

        `HEAD` names the new last layer.
        """
        modules = dict(self.model.named_modules())
        if unknown := [name for name in layers if name not in modules and name != HEAD]:
            raise RefusedError(f"{self.recipe.network} has no layer called {unknown[0]!r}.")
        outputs: dict[str, Tensor] = {}

        def keep(name: str, output: Tensor) -> None:
            outputs[name] = output.to(torch.float32, copy=True)

        with self.evaluating():
            watchers = {modules[name]: partial(keep, name) for name in layers if name != HEAD}
            features = self._run_backbone(self.prepare(images), watchers)
            if HEAD in layers:
                keep(HEAD, self.read_out(features))
        return outputs

    def _run_backbone(self, batch: Tensor, watchers: Watchers) -> Tensor:
        with self.device.autocast():
            return self.backbone.run(batch, self.normalise, self.device, watchers).flatten(1).float()

    def forward(self, batch: Tensor) -> Tensor:
        return self.read_out(self.embed(batch))

    def read_out(self, features: Tensor) -> Tensor:
        """Return logits. The last layer stays in float32, since 16 bits would round close answers into ties."""
        with torch.autocast(self.device.kind, enabled=False):
            return cast(Tensor, self.head(features))

    def takes_shortcut(self, images: Sequence[Pixels]) -> bool:
        """Return whether the blank-background shortcut is used for this batch."""
        return self.backbone.takes_shortcut(self.prepare(images))

    def record(self) -> dict[str, Any]:
        """Describe what ran, as JSON."""
        libraries = ("torch", "torchvision", "timm", "numpy", "safetensors")
        return {
            "recipe": asdict(self.recipe),
            "categories": list(self.categories),
            "size_px": self.size_px,
            "library": self.library,
            "weights": self.origin,
            "preprocessing": asdict(self.preprocessing),
            "device": self.device.kind,
            "device_name": self.device.describe(),
            "precision": str(self.device.precision).removeprefix("torch."),
            "versions": {"python": python_version()} | {name: version(name) for name in libraries},
        }

    def save(self, path: Path) -> None:
        """Write the weights alone. `Network.load` reads them, and another recipe can start from them."""
        write_tensors(path, self.state_dict(), {"network": self.record()})

    @staticmethod
    def load(path: Path, device: Device | None = None) -> "Network":
        """Read saved weights or a checkpoint. Use it only on our own files, whose recipe can name a factory to run."""
        tensors, notes = read_tensors(path)
        if "network" not in notes:
            raise RefusedError(f"{path} was not saved by eyetoeye.")
        saved = notes["network"]
        recipe = Recipe(**saved["recipe"])
        network = Network(recipe, saved["size_px"], saved["categories"], device=device, load_weights=False)
        network.origin, network.preprocessing = saved["weights"], Preprocessing(**saved["preprocessing"])
        weights = {name: tensor for name, tensor in tensors.items() if name.startswith(("model.", "head."))}
        load_strictly(network, weights, str(path))
        return network
