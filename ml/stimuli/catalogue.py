"""The generated stimulus sets, by name."""

import inspect
from collections.abc import Callable
from functools import partial

from ml.errors import RefusedError
from ml.stimuli.interface import StimulusSet
from ml.stimuli.line_objects import LineObjects
from ml.stimuli.polygons import Polygons
from ml.stimuli.svrt.images import Svrt, SvrtProblems
from ml.stimuli.svrt.names import BATTERY, PROBLEM_OF_SET

# Each takes `seed`, `size_px` and `jitter`, and any options of its own, by keyword.
GENERATED: dict[str, Callable[..., StimulusSet]] = {
    "polygons": Polygons,
    "line-objects": LineObjects,
    BATTERY: SvrtProblems,
    **{name: partial(Svrt, problem) for name, problem in PROBLEM_OF_SET.items()},
}
# Sets whose conditions are separate problems, each learned and tested by itself.
BATTERIES = (BATTERY,)


def open_set(
    name: str, *, seed: int, size_px: int | None = None, jitter: bool = True, **options: object
) -> StimulusSet:
    """Without `size_px`, the set has the size that its paper used."""
    if name not in GENERATED:
        names = ", ".join(each for each in GENERATED if each not in PROBLEM_OF_SET)
        raise RefusedError(f"There is no stimulus set called {name!r}. Choose from {names}, svrt-1 to svrt-23.")
    known = [key for key in inspect.signature(GENERATED[name]).parameters if key not in ("seed", "size_px", "jitter")]
    for option in options:
        if option not in known:
            raise RefusedError(f"The set {name!r} has no option {option!r}. It has: {', '.join(known) or 'none'}.")
    if size_px is not None:
        options["size_px"] = size_px
    return GENERATED[name](seed=seed, jitter=jitter, **options)
