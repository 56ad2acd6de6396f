"""How fast stimuli are drawn. Run `python benchmarks/stimuli.py`."""

import json
import time
from itertools import product

from ml.stimuli.polygons import Polygons

IMAGES_PER_SHAPE = 300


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
    print(json.dumps({"polygons_per_cpu_s": round(per_cpu_s), "polygons_solving_cpu_s": round(solving_cpu_s, 3)}))


if __name__ == "__main__":
    main()
