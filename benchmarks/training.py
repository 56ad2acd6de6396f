"""Training and evaluation speed: the paper's way, tuned stock PyTorch and ours. Run `python benchmarks/training.py`.

- paper: float32, the default layout, and a folder of PNG files read by two loader processes.
- tuned: our precision and layout, fused Adam, and normalised tensors that are already on the device.
- ours: `Training.train` and `Network.answer`, which draw, move and normalise their images as they go.

Each has a process of its own, so that they share no allocator or peak memory, and they take turns. Weights are
random, which costs the same and needs no download. Huge pages and keeping freed memory are settings of ours, so stock
PyTorch runs without them unless you pass --same-allocator.
"""

import argparse
import json
import multiprocessing
import os
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack
from itertools import chain, cycle, islice, repeat
from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import Tensor
from torchvision import transforms

from ml.allocator import keep_freed_memory
from ml.models.backbones import IMAGENET_MEAN, IMAGENET_SD
from ml.models.devices import Device, best_device
from ml.recipe import Recipe
from ml.stimuli.interface import Split, StimulusSet
from ml.stimuli.pixels import Pixels, to_png
from ml.stimuli.polygons import Polygons
from ml.training import Training

NETWORKS = ("vgg16", "alexnet", "resnet18")
CATEGORIES = ("1", "3", "5", "7")
TASKS = ("train", "eval")
BATCH = 32
TURN_S = 2.5
STORED_PER_CATEGORY = 32


class Noise:
    """Colour images with no blank background, as photographs have none."""

    name = variant = "dense"
    size_px = 224
    categories = CATEGORIES
    conditions = ("base",)

    def __init__(self) -> None:
        self.images = np.random.default_rng(0).integers(0, 256, (4, STORED_PER_CATEGORY, 224, 224, 3), np.uint8)

    def count(self, split: Split, category: str, condition: str) -> int:
        return STORED_PER_CATEGORY

    def draw(self, split: Split, category: str, condition: str, index: int) -> Pixels:
        pixels: Pixels = self.images[CATEGORIES.index(category), index % STORED_PER_CATEGORY]
        return pixels


class Stock:
    def __init__(self, network: str, folder: Path, best: Device, *, tuned: bool) -> None:
        torch.use_deterministic_algorithms(False)
        torch.backends.cudnn.benchmark = tuned
        self.device = best if tuned else Device(best.kind)
        layout = best.layout if tuned else torch.contiguous_format
        self.model = torchvision.models.get_model(network, num_classes=4).to(best.kind, memory_format=layout)
        fused = True if tuned and best.kind != "mps" else None
        self.optimiser = torch.optim.Adam(self.model.parameters(), 1e-5, weight_decay=1e-3, fused=fused)
        normalise = transforms.Compose([transforms.ToTensor(), transforms.Normalize(IMAGENET_MEAN, IMAGENET_SD)])
        files = torchvision.datasets.ImageFolder(folder, normalise)
        order = torch.utils.data.RandomSampler(files, num_samples=BATCH * 1000)
        loader = torch.utils.data.DataLoader(files, BATCH, sampler=order, num_workers=0 if tuned else 2)
        self.batches: Iterator[tuple[Tensor, Tensor]] = (
            (images.to(best.kind, memory_format=layout), labels.to(best.kind))
            for images, labels in chain.from_iterable(repeat(loader))
        )
        if tuned:
            self.batches = cycle(list(islice(self.batches, 2)))

    def train(self, batches: int) -> None:
        self.model.train()
        for images, labels in islice(self.batches, batches):
            with self.device.autocast():
                loss = torch.nn.functional.cross_entropy(self.model(images), labels)
            torch.autograd.backward(loss)
            self.optimiser.step()
            self.optimiser.zero_grad()

    def eval(self, batches: int) -> None:
        self.model.eval()
        with torch.no_grad(), self.device.autocast():
            torch.cat([self.model(images).softmax(1) for images, _ in islice(self.batches, batches)]).cpu()


class Ours:
    def __init__(self, network: str, stimuli: StimulusSet, device: Device) -> None:
        # The stock loops have no convergence checks, so ours are as small as they can be.
        recipe = Recipe(
            network,
            "scratch",
            learning_rate=1e-5,
            stop_at_convergence=False,
            max_epochs=1000,
            validation_images_per_category=1,
        )
        self.stimuli, self.training = stimuli, Training.start(recipe, stimuli, CATEGORIES, 0, device)
        self.answered = 0

    def train(self, batches: int) -> None:
        goal = self.training.step + batches
        self.training.train(should_stop=lambda: self.training.step >= goal)

    def eval(self, batches: int) -> None:
        numbers = range(self.answered, self.answered + batches * BATCH)
        self.training.network.answer([self.stimuli.draw("test", CATEGORIES[n % 4], "base", n) for n in numbers])
        self.answered = numbers.stop


# These run in a contender's own process.
contender: Stock | Ours


def choose_device(options: argparse.Namespace) -> Device:
    torch.set_num_threads(options.threads)
    return Device(best_device().kind) if options.float32 else best_device()


def open_images(kind: str) -> StimulusSet:
    return Polygons() if kind == "polygons" else Noise()


def set_up(way: str, network: str, kind: str, folder: Path, options: argparse.Namespace) -> None:
    global contender
    device = choose_device(options)
    if options.same_allocator:
        keep_freed_memory()
    if way == "ours":
        contender = Ours(network, open_images(kind), device)
    else:
        contender = Stock(network, folder, device, tuned=way == "tuned")


def images_per_s(task: str, batches: int) -> float:
    started = time.perf_counter()
    getattr(contender, task)(batches)
    if torch.accelerator.is_available():
        torch.accelerator.synchronize()
    return batches * BATCH / (time.perf_counter() - started)


def peak_gb() -> float:
    if torch.cuda.is_available():
        return torch.cuda.max_memory_reserved() / 1e9
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024) / 1e9


def tear_down() -> None:
    """A process cannot end while its loader's processes are alive."""
    global contender
    del contender


def measure(network: str, kind: str, options: argparse.Namespace) -> dict[str, dict[str, float]]:
    """For each way: the median images per second at each task, and the peak memory."""
    with ExitStack() as stack:
        folder, stimuli = Path(stack.enter_context(tempfile.TemporaryDirectory())), open_images(kind)
        for category in CATEGORIES:
            (folder / category).mkdir()
            for n in range(STORED_PER_CATEGORY):
                (folder / category / f"{n}.png").write_bytes(to_png(stimuli.draw("training", category, "base", n)))
        pools, starting = {}, []
        for way in ("tuned", "ours") if options.no_paper else ("paper", "tuned", "ours"):
            os.environ["THP_MEM_ALLOC_ENABLE"] = "1" if way == "ours" or options.same_allocator else "0"
            pools[way] = stack.enter_context(ProcessPoolExecutor(1, multiprocessing.get_context("spawn")))
            starting.append(pools[way].submit(set_up, way, network, kind, folder, options))
            stack.callback(pools[way].submit, tear_down)
        for started in starting:
            started.result()

        rates: dict[tuple[str, str], list[float]] = {(way, task): [] for task in TASKS for way in pools}
        # Turn 0 warms up. The paper's way is slow and no target rests on it, so it is timed once.
        for turn in range(options.turns + 1):
            for (way, task), so_far in rates.items():
                if way != "paper" or turn <= 1:
                    batches = max(1, round(TURN_S * so_far[-1] / BATCH)) if so_far else 1
                    so_far.append(pools[way].submit(images_per_s, task, batches).result())
        return {
            way: {task: statistics.median(rates[way, task][1:]) for task in TASKS}
            | {"peak_gb": pool.submit(peak_gb).result()}
            for way, pool in pools.items()
        }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--networks", nargs="+", choices=NETWORKS, default=NETWORKS)
    parser.add_argument("--images", nargs="+", choices=("polygons", "dense"), default=("polygons", "dense"))
    parser.add_argument("--turns", type=int, choices=range(1, 100), metavar="N", default=3, help="timed turns each")
    parser.add_argument("--threads", type=int, default=torch.get_num_threads())
    parser.add_argument("--float32", action="store_true", help="as on a processor without fast bfloat16")
    parser.add_argument("--no-paper", action="store_true", help="leave out the paper's way")
    parser.add_argument("--same-allocator", action="store_true", help="give stock PyTorch our memory settings too")
    options = parser.parse_args()

    device = choose_device(options)
    print(f"{device.describe()}, {device.precision}, torch {torch.__version__}, batch {BATCH}")
    print(
        f"{'network':10}{'images':10}{'way':7}{'train/s':>9}{'vs tuned':>10}{'eval/s':>9}{'vs tuned':>10}{'peak GB':>9}"
    )
    figures = {}
    for network in options.networks:
        for kind in options.images:
            results = measure(network, kind, options)
            name = network if kind == "polygons" else f"{network}_dense"
            for way, result in results.items():
                cells = "".join(f"{result[t]:9.1f}{result[t] / results['tuned'][t]:9.2f}x" for t in TASKS)
                print(f"{network:10}{kind:10}{way:7}{cells}{result['peak_gb']:9.2f}", flush=True)
                figures[f"{name}_{way}_peak_gb"] = result["peak_gb"]
                for task in TASKS:
                    figures[f"{name}_{task}_{way}_per_s"] = result[task]
                    if way != "ours":
                        figures[f"{name}_{task}_vs_{way}"] = results["ours"][task] / result[task]
    print(json.dumps({name: round(value, 2) for name, value in figures.items()}))


if __name__ == "__main__":
    main()
