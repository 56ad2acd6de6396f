"""The generated stimulus sets, by name."""

import inspect
from collections.abc import Callable

from ml.errors import RefusedError
from ml.stimuli.interface import StimulusSet
from ml.stimuli.line_objects import LineObjects
from ml.stimuli.polygons import Polygons

# Each takes `seed`, `size_px` and `jitter`, and any options of its own, by keyword.
GENERATED: dict[str, Callable[..., StimulusSet]] = {"polygons": Polygons, "line-objects": LineObjects}


def open_set(
    name: str, *, seed: int, size_px: int | None = None, jitter: bool = True, **options: object
) -> StimulusSet:
    """Without `size_px`, the set has the size that its paper used."""
    if name not in GENERATED:
        raise RefusedError(f"There is no stimulus set called {name!r}. Choose from {', '.join(GENERATED)}.")
    known = [key for key in inspect.signature(GENERATED[name]).parameters if key not in ("seed", "size_px", "jitter")]
    for option in options:
        if option not in known:
            raise RefusedError(f"The set {name!r} has no option {option!r}. It has: {', '.join(known) or 'none'}.")
    if size_px is not None:
        options["size_px"] = size_px
    return GENERATED[name](seed=seed, jitter=jitter, **options)
