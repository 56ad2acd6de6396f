"""Training one network, in stretches that can be saved and resumed with no effect on the result.

    training = Training.start(recipe, stimuli, categories, seed)    # or Training.restore(path, stimuli)
    while not training.train(seconds=60):
        training.save_checkpoint(path)
    probabilities = training.network.answer(images)

Dropout draws from torch's global generator, so a process must build or train only one network at a time.
"""

import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import asdict, dataclass
from math import ceil
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from ml.convergence import CHECK_EVERY_STEPS, Check, StopReason, stop_reason
from ml.errors import RefusedError
from ml.models.batch_norm import BATCH_NORM_IMAGES, adapting_layers, estimating_statistics
from ml.models.batches import Curriculum, Example, ahead
from ml.models.devices import Device
from ml.models.memory import explaining_memory_errors
from ml.models.networks import Network
from ml.models.tensor_files import read_tensors, write_tensors
from ml.recipe import Recipe
from ml.stimuli.interface import StimulusSet
from ml.stimuli.pixels import Pixels

# Guessing among a thousand categories costs 7, so a loss like this has run away even though it is still finite.
DIVERGED_LOSS = 1e4
# Reading the loss makes the host wait for a GPU, so it is not done at every step.
REPORT_EVERY_S = 1.0
MAX_SEED = 2**63 - 1

Drawn = dict[Example, Pixels]


@dataclass(frozen=True)
class Progress:
    """`loss` and `accuracy` are the latest batch's. `total_steps` is the limit: most runs converge long before."""

    step: int
    total_steps: int
    loss: float
    accuracy: float
    checks: tuple[Check, ...]


class Training:
    def __init__(self, network: Network, curriculum: Curriculum) -> None:
        self.network, self.curriculum, self.recipe = network, curriculum, network.recipe
        self.step = 0
        self.checks: list[Check] = []
        device = network.device
        self._learned = dict(
            network.named_parameters() if self.recipe.mode == "fine-tune" else network.head.named_parameters("head")
        )
        rate = self.recipe.effective_learning_rate
        self._optimiser = torch.optim.Adam(
            network.backbone.parameter_groups(list(self._learned.values()), rate),
            rate,
            weight_decay=self.recipe.weight_decay,
            fused=device.kind != "mps",
        )
        self._scaler = torch.amp.GradScaler("cuda", enabled=device.precision == torch.float16)
        # Loss and accuracy of each step since the last check, left on the device.
        self._scores: list[Tensor] = []
        # A frozen backbone's output for each image so far.
        self._features: dict[Example, Tensor] = {}
        self._batch_norms = adapting_layers(network)
        # Every check estimates their statistics on the run's first batches, so a resumed run gets the same ones.
        batch_count = min(ceil(BATCH_NORM_IMAGES / self.recipe.batch_size), curriculum.total_steps)
        self._norm_batches = [curriculum.examples(step) for step in range(batch_count)] if self._batch_norms else []

    @staticmethod
    def start(
        recipe: Recipe, stimuli: StimulusSet, categories: Sequence[str], seed: int, device: Device | None = None
    ) -> "Training":
        """The seed sets the new weights, the order of the images and dropout. This may download weights."""
        if not 0 <= seed <= MAX_SEED:
            raise RefusedError(f"The seed must be from 0 to {MAX_SEED}, not {seed}.")
        curriculum = Curriculum(recipe, stimuli, categories, seed)
        return Training(Network(recipe, stimuli.size_px, categories, seed, device), curriculum)

    @property
    def total_steps(self) -> int:
        return self.curriculum.total_steps

    @property
    def stop_reason(self) -> StopReason | None:
        """Say why training ended, or return None if it has not."""
        return stop_reason(self.checks, self.total_steps, self.recipe.stop_at_convergence)

    @explaining_memory_errors()
    def train(
        self,
        seconds: float = float("inf"),
        on_progress: Callable[[Progress], None] = lambda progress: None,
        should_stop: Callable[[], bool] = lambda: False,
    ) -> StopReason | None:
        """Go on until training is over, or else return None once `seconds` have passed or `should_stop()` is true.

        `should_stop` is asked before every batch, those of a check too. `on_progress` is called about once a second
        and after each check. However small `seconds` is, a call makes some progress.
        """
        started = reported = time.monotonic()
        with closing(ahead(self._draw_step, range(self.step, self.total_steps))) as batches:
            while not self.stop_reason and not should_stop():
                if self._check_is_due():
                    latest = self._read_scores()[-1]
                    if not self._check(should_stop):
                        break
                    on_progress(self._progress(latest))
                else:
                    self._learn(*next(batches))
                    if time.monotonic() - reported >= REPORT_EVERY_S:
                        on_progress(self._progress(self._read_scores()[-1]))
                        reported = time.monotonic()
                if time.monotonic() - started >= seconds:
                    break
        return self.stop_reason

    def _draw_step(self, step: int) -> tuple[list[Example], Drawn]:
        examples = self.curriculum.examples(step)
        return examples, self._draw(examples)

    def _draw(self, examples: list[Example]) -> Drawn:
        return {each: self.curriculum.draw(each) for each in dict.fromkeys(examples) if each not in self._features}

    def _learn(self, examples: list[Example], drawn: Drawn) -> None:
        # Seeding each step leaves no generator state to save.
        torch.manual_seed(int(np.random.SeedSequence([self.curriculum.seed, self.step]).generate_state(1)[0]))
        self.network.train()
        labels = self._labels(examples)
        loss, accuracy = _score(self._logits(examples, drawn), labels)
        auxiliary = self.network.backbone.auxiliary_loss(labels)
        self._scaler.scale(loss + auxiliary).backward()  # type: ignore[no-untyped-call]
        self._scaler.step(self._optimiser)
        self._scaler.update()
        self._optimiser.zero_grad()
        self._scores.append(torch.stack([loss.detach(), accuracy]))
        self.step += 1

    def _logits(self, examples: list[Example], drawn: Drawn) -> Tensor:
        network = self.network
        if self.recipe.mode == "fine-tune":
            return cast(Tensor, network(network.prepare([drawn[each] for each in examples])))
        if new := [each for each in drawn if each not in self._features]:
            with network.evaluating():
                features = network.embed(network.prepare([drawn[each] for each in new]))
            self._features.update(zip(new, features, strict=True))
        return network.read_out(torch.stack([self._features[each] for each in examples]))

    def _labels(self, examples: list[Example]) -> Tensor:
        return self.network.device.send(torch.tensor([each.label for each in examples]))

    def _check_is_due(self) -> bool:
        return bool(self._scores) and (self.step % CHECK_EVERY_STEPS == 0 or self.step == self.total_steps)

    def _check(self, should_stop: Callable[[], bool]) -> bool:
        """Score the validation images. If it is interrupted, this returns False and the check stays due.

        Training only ever ends with a check, so the test and the saved weights have the statistics that it sets.
        """
        if not self._update_batch_norms(should_stop):
            return False
        validation, size = self.curriculum.validation, self.recipe.batch_size
        loss, correct = 0.0, 0
        with self.network.evaluating():
            for start in range(0, len(validation), size):
                if start and should_stop():
                    return False
                examples = validation[start : start + size]
                batch_loss, accuracy = _score(self._logits(examples, self._draw(examples)), self._labels(examples))
                loss += float(batch_loss) * len(examples)
                # A whole count, so that exactly 99% is not rounded to just under it.
                correct += round(float(accuracy) * len(examples))
        loss /= len(validation)
        self._refuse_divergence(loss)
        training_loss, training_accuracy = np.mean(self._read_scores(), axis=0).tolist()
        self.checks.append(
            Check(self.step, self.step * size, training_loss, training_accuracy, loss, correct / len(validation))
        )
        self._scores.clear()
        return True

    def _update_batch_norms(self, should_stop: Callable[[], bool]) -> bool:
        """Estimate the statistics of the present weights, and return False if that is interrupted."""
        with estimating_statistics(self.network, self._batch_norms):
            for examples in self._norm_batches:
                self.network.embed(self.network.prepare([self.curriculum.draw(each) for each in examples]))
                if should_stop():
                    return False
        return True

    def _read_scores(self) -> list[list[float]]:
        scores: list[list[float]] = torch.stack(self._scores).tolist() if self._scores else []
        for loss, _ in scores:
            self._refuse_divergence(loss)
        return scores

    def _refuse_divergence(self, loss: float) -> None:
        if not loss < DIVERGED_LOSS:
            raise RefusedError(
                f"Training diverged: by step {self.step} the loss had reached {loss:.3g}. "
                f"Use a learning rate below {self.recipe.effective_learning_rate:g}."
            )

    def _progress(self, latest: list[float]) -> Progress:
        return Progress(self.step, self.total_steps, latest[0], latest[1], tuple(self.checks))

    def record(self) -> dict[str, Any]:
        """Describe what ran and how far it got, as JSON."""
        curriculum = self.curriculum
        sample = [curriculum.draw(each) for each in curriculum.validation[: self.recipe.batch_size]]
        return self.network.record() | {
            "seed": curriculum.seed,
            "learning_rate": self.recipe.effective_learning_rate,
            "shortcut": self.network.takes_shortcut(sample),
            "training_images": sum(curriculum.counts),
            "validation_images": len(curriculum.validation),
            "validation_held_out": curriculum.held_out,
            "batch_norm_images": sum(map(len, self._norm_batches)) or None,
            "steps": self.step,
            "images_seen": self.step * self.recipe.batch_size,
            "stop_reason": self.stop_reason,
        }

    @explaining_memory_errors()
    def save_checkpoint(self, path: Path) -> None:
        """Write everything that `restore` needs but the stimuli. The file is written whole or not at all."""
        tensors = dict(self.network.state_dict())
        for name, weight in self._learned.items():
            tensors |= {f"adam.{name}.{part}": value for part, value in self._optimiser.state.get(weight, {}).items()}
        if self._features:
            tensors["features"] = torch.stack(list(self._features.values()))
        state = {
            "seed": self.curriculum.seed,
            "step": self.step,
            "checks": [asdict(check) for check in self.checks],
            "scores": self._read_scores(),
            "scaler": self._scaler.state_dict(),
            "featured": list(self._features),
        }
        write_tensors(path, tensors, {"network": self.network.record(), "training": state})

    @staticmethod
    @explaining_memory_errors()
    def restore(path: Path, stimuli: StimulusSet, device: Device | None = None) -> "Training":
        """Carry on from a checkpoint, with the stimuli that the run started with. Nothing is downloaded."""
        network = Network.load(path, device)
        tensors, notes = read_tensors(path)
        if "training" not in notes:
            raise RefusedError(f"{path} holds final weights, not a checkpoint.")
        state, place = notes["training"], network.device.kind
        training = Training(network, Curriculum(network.recipe, stimuli, network.categories, state["seed"]))
        training.step = state["step"]
        training.checks = [Check(**check) for check in state["checks"]]
        training._scores = list(torch.tensor(state["scores"], device=place))
        if state["scaler"]:
            training._scaler.load_state_dict(state["scaler"])
        if state["featured"]:
            examples = [Example(*each) for each in state["featured"]]
            training._features = dict(zip(examples, tensors["features"].to(place, copy=True), strict=True))
        for name, weight in training._learned.items():
            if f"adam.{name}.step" in tensors:
                # Fused Adam walks raw memory, so its moments must be laid out as the weight is, not as the file is.
                training._optimiser.state[weight] = {
                    "step": tensors[f"adam.{name}.step"].to("cpu" if place == "mps" else place, copy=True),
                    "exp_avg": torch.empty_like(weight).copy_(tensors[f"adam.{name}.exp_avg"]),
                    "exp_avg_sq": torch.empty_like(weight).copy_(tensors[f"adam.{name}.exp_avg_sq"]),
                }
        return training


def _score(logits: Tensor, labels: Tensor) -> tuple[Tensor, Tensor]:
    """Return a batch's loss and accuracy."""
    return functional.cross_entropy(logits, labels), (logits.argmax(1) == labels).float().mean()
