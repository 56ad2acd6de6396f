"""Which network to train, and how. This needs no torch, so the web process can check a recipe."""

import re
from dataclasses import dataclass
from typing import Literal, get_args

from ml.errors import RefusedError

Mode = Literal["fine-tune", "read-out"]

# No colons or other slashes: timm would read "hf-hub:owner/name" or "local-dir:path" as somewhere to load from.
NETWORK_NAME = re.compile(r"(timm/)?[a-z0-9][a-z0-9_]{0,79}(\.[a-z0-9][a-z0-9_-]{0,79})?", re.IGNORECASE | re.ASCII)
FACTORY_NAME = re.compile(r"\w+(\.\w+)*:\w+")
LIMITS = {
    "batch_size": (2, 1024),
    "images_per_category": (1, 1_000_000),
    "validation_images_per_category": (1, 1000),
    "max_epochs": (1, 1000),
    "steps": (1, 10_000_000),
}


@dataclass(frozen=True)
class Recipe:
    """How a network is trained. `Recipe(**dataclasses.asdict(recipe))` survives JSON."""

    # A torchvision or timm model. Where both have the name it is torchvision's, unless it starts with "timm/".
    # Or "caffe_lenet" or "caffe_googlenet".
    network: str = "vgg16"
    # "pretrained", "scratch" or the path of a .safetensors file.
    weights: str = "pretrained"
    # "fine-tune" trains every layer. "read-out" freezes the backbone and trains only the last layer.
    mode: Mode = "fine-tune"
    # Adam's. None chooses by mode and weights: see `effective_learning_rate`.
    learning_rate: float | None = None
    # An L2 penalty added to the gradient, not AdamW's decoupled decay.
    weight_decay: float = 1e-3
    batch_size: int = 32
    # In one epoch. A category with fewer images repeats them, which keeps the categories balanced.
    images_per_category: int = 5000
    max_epochs: int = 5
    # Batches to train for, in place of `max_epochs`.
    steps: int | None = None
    stop_at_convergence: bool = True
    # Held-out images of the training condition, scored at each convergence check.
    validation_images_per_category: int = 50
    # False gives a pretrained network the images at their own size, unless its architecture insists on another.
    resize: bool = True
    # Swap black and white, so that a drawing is bright ink on a zero background, as MNIST's digits are.
    invert: bool = False
    # "package.module:function", which builds the network; `network` is then only a label. This runs code, so it must
    # never come from the web.
    factory: str | None = None

    def __post_init__(self) -> None:
        if not NETWORK_NAME.fullmatch(self.network):
            raise RefusedError(
                "network must be the name of a torchvision or timm model, such as 'vgg16' or "
                f"'vit_small_patch16_224', not {self.network!r}."
            )
        if self.weights_file and not self.weights.lower().endswith(".safetensors"):
            raise RefusedError(
                f"weights must be 'pretrained', 'scratch' or the path of a .safetensors file, not {self.weights!r}."
            )
        if self.mode not in get_args(Mode):
            raise RefusedError(f"mode must be 'fine-tune' or 'read-out', not {self.mode!r}.")
        if self.learning_rate is not None and not 0 < self.learning_rate <= 10:
            raise RefusedError(f"learning_rate must be above 0 and at most 10, not {self.learning_rate}.")
        if not 0 <= self.weight_decay <= 1:
            raise RefusedError(f"weight_decay must be from 0 to 1, not {self.weight_decay}.")
        for field, (low, high) in LIMITS.items():
            value = getattr(self, field)
            if (field, value) != ("steps", None) and (type(value) is not int or not low <= value <= high):
                raise RefusedError(f"{field} must be a whole number from {low} to {high:,}, not {value!r}.")
        if self.factory is not None and not FACTORY_NAME.fullmatch(self.factory):
            raise RefusedError(f"factory must look like 'package.module:function', not {self.factory!r}.")

    @property
    def weights_file(self) -> str | None:
        return None if self.weights in ("pretrained", "scratch") else self.weights

    @property
    def effective_learning_rate(self) -> float:
        """The paper's rate suits pretrained layers. Layers that start from nothing need a larger one."""
        if self.learning_rate is not None:
            return self.learning_rate
        if self.mode == "read-out":
            return 1e-3
        return 1e-4 if self.weights == "scratch" else 1e-5
