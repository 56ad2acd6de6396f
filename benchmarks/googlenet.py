"""GoogLeNet on SVRT with the recipe of Stabinger et al., for a GPU machine that has only the libraries of `ml`.

python benchmarks/googlenet.py 2 16 6:identical [--steps N] [--images N] [--workers N]

It makes the runs that `eyetoeye replicate svrt --scale paper` does, and prints each as it ends.
"""

import argparse
import json
import multiprocessing
import time
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import replace
from typing import cast

import numpy as np
import torch

from ml.recipe import Recipe
from ml.stimuli.svrt.images import Svrt
from ml.stimuli.svrt.names import Variant
from ml.training import Training

PAPER_RECIPE = Recipe(
    "caffe_googlenet",
    "scratch",
    learning_rate=1e-3,
    weight_decay=2e-3,
    images_per_category=20_000,
    steps=25_000,
    stop_at_convergence=False,
    validation_images_per_category=16,
)
SIZE_PX = 224
TEST_IMAGES_PER_CATEGORY = 10_000
IMAGES_AT_A_TIME = 1000
REPORT_EVERY_S = 60


def run(name: str, options: argparse.Namespace) -> dict[str, float]:
    torch.set_num_threads(1)
    problem, _, variant = name.partition(":")
    stimuli = Svrt(int(problem), size_px=SIZE_PX, variant=cast(Variant, variant or "original"))
    recipe = replace(PAPER_RECIPE, steps=options.steps, images_per_category=options.images // 2)
    training = Training.start(recipe, stimuli, stimuli.categories, options.seed)
    started_s = time.perf_counter()
    while not training.train(seconds=REPORT_EVERY_S):
        latest = np.mean([check.training_accuracy for check in training.checks[-10:]] or [np.nan])
        print(f"  problem {name}, step {training.step:,}: {latest:.3f} of the latest training images", flush=True)
    training_s = time.perf_counter() - started_s

    is_right = []
    for label, category in enumerate(stimuli.categories):
        for start in range(0, options.test_images, IMAGES_AT_A_TIME):
            numbers = range(start, min(start + IMAGES_AT_A_TIME, options.test_images))
            images = [stimuli.draw("test", category, "base", number) for number in numbers]
            is_right.append(training.network.answer(images).argmax(axis=1) == label)
    accuracy, images_per_s = np.concatenate(is_right).mean(), training.step * recipe.batch_size / training_s
    where = training.network.device.describe()
    print(
        f"Problem {name}: {accuracy:.4f} after {training_s:.0f} s at {images_per_s:,.0f} images/s on {where}",
        flush=True,
    )
    return {f"accuracy_{name}": round(float(accuracy), 4), f"train_{name}_per_s": round(images_per_s)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("problems", nargs="+", metavar="PROBLEM[:VARIANT]")
    parser.add_argument("--steps", type=int, default=PAPER_RECIPE.steps)
    parser.add_argument("--images", type=int, default=2 * PAPER_RECIPE.images_per_category, help="for training, in all")
    parser.add_argument("--test-images", type=int, default=TEST_IMAGES_PER_CATEGORY, help="in each category")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--workers", type=int, default=1, help="runs at a time")
    options = parser.parse_args()
    figures: dict[str, float] = {}
    with ProcessPoolExecutor(options.workers, multiprocessing.get_context("spawn")) as pool:
        for ended in as_completed([pool.submit(run, name, options) for name in options.problems]):
            figures |= ended.result()
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
