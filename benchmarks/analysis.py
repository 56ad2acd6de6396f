"""How much CPU time the analysis takes, with every interval, on simulated observers."""

import json
import time
from collections.abc import Callable
from functools import partial

import numpy as np
import polars as pl

from app.analysis.estimates import estimates
from app.analysis.plan import Contrast, Plan
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.reading import read_trials
from app.imports.trial_files.sources import File, open_files
from app.imports.trial_files.tally import Tally


def trials_in(data: bytes) -> pl.DataFrame:
    return read_trials(open_files([File(data, "trials.csv")]), Mapping(), Tally())


def simulated_file(observers: int, images: int, conditions: int, answered: float = 1.0) -> bytes:
    rng = np.random.default_rng(0)
    who, image = np.divmod(np.arange(observers * images), images)
    category = image // conditions % 8
    correct = rng.random(len(who)) < rng.uniform(0.3, 1, images)[image]
    trials = pl.DataFrame(
        {
            "participant": who,
            "kind": np.where(who < 5, "network", "human"),
            "stimulus": image,
            "condition": image % conditions,
            "category": category,
            "response": np.where(correct, category, (category + rng.integers(1, 8, len(who))) % 8),
        }
    )
    return trials.filter(rng.random(len(who)) < answered).write_csv().encode()


def median_s(work: Callable[[], object]) -> float:
    times = []
    for _ in range(3):
        start = time.process_time()
        work()
        times.append(time.process_time() - start)
    return round(sorted(times)[1], 3)


def main() -> None:
    cases = {
        "100x1000": simulated_file(100, 1000, 1),
        "100x1000_5_conditions": simulated_file(100, 1000, 5),
        "100x1000_5_conditions_gaps": simulated_file(100, 1000, 5, answered=0.9),
        "30x100_5_conditions": simulated_file(30, 100, 5),
        "1000x1000_5_conditions": simulated_file(1000, 1000, 5),
    }
    figures: dict[str, float] = {}
    print(f"{'observers x trials':30}{'read, s':>10}{'analyse, s':>12}{'estimates':>12}")
    for name, data in cases.items():
        read = partial(trials_in, data)
        analyse = partial(estimates, read(), Plan("0", (Contrast("planned", ("1", "2"), ("3", "4")),)))
        read_s, analyse_s = median_s(read), median_s(analyse)
        figures |= {f"read_{name}_s": read_s, f"analyse_{name}_s": analyse_s}
        print(f"{name:30}{read_s:10.2f}{analyse_s:12.2f}{len(analyse()):12,}")
    print(json.dumps(figures))


if __name__ == "__main__":
    main()
