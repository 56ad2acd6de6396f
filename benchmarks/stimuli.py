"""How fast stimuli are drawn. Run `python benchmarks/stimuli.py`."""

import json
import time
from itertools import product

from ml.stimuli.polygons import Polygons
from ml.stimuli.svrt.images import Svrt
from ml.stimuli.svrt.names import RULES

IMAGES_PER_SHAPE = 300
SVRT_IMAGES_PER_PROBLEM = 600


def svrt_cpu_s(problem: int) -> float:
    """For one image at 128 px, with labels alternating. Test images are never remembered, so each is drawn afresh."""
    source = Svrt(problem)
    # This compiles the inner loops, or loads them.
    source.draw("training", "1", "base", 0)
    started = time.process_time()
    for index in range(SVRT_IMAGES_PER_PROBLEM):
        source.draw("test", str(index % 2), "base", index)
    return (time.process_time() - started) / SVRT_IMAGES_PER_PROBLEM


def main() -> None:
    polygons = Polygons()
    shapes = list(product(polygons.categories, polygons.conditions))

    started = time.process_time()
    for category, condition in shapes:
        polygons.draw("test", category, condition, 0)
    solving_cpu_s = time.process_time() - started

    started = time.process_time()
    for (category, condition), index in product(shapes, range(IMAGES_PER_SHAPE)):
        polygons.draw("training", category, condition, index)
    per_cpu_s = len(shapes) * IMAGES_PER_SHAPE / (time.process_time() - started)

    print(f"{'Placed polygons per CPU-second (target 3,000)':<50}{per_cpu_s:>10,.0f}")
    print(f"{'CPU-seconds to solve all conditions, once':<50}{solving_cpu_s:>10.2f}")

    costs_s = {problem: svrt_cpu_s(problem) for problem in RULES}
    worst = max(costs_s, key=costs_s.__getitem__)
    mix_per_cpu_s, worst_per_cpu_s = len(costs_s) / sum(costs_s.values()), 1 / costs_s[worst]
    print(f"{'SVRT, equal mix, per CPU-second (target 2,400)':<50}{mix_per_cpu_s:>10,.0f}")
    print(f"{f'SVRT, worst problem ({worst}; target 500)':<50}{worst_per_cpu_s:>10,.0f}")
    figures = {
        "polygons_per_cpu_s": round(per_cpu_s),
        "polygons_solving_cpu_s": round(solving_cpu_s, 3),
        "svrt_mix_per_cpu_s": round(mix_per_cpu_s),
        "svrt_worst_per_cpu_s": round(worst_per_cpu_s),
    }
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
