"""The generated stimulus sets, by name."""

from ml.errors import RefusedError
from ml.registry import Registry
from ml.stimuli.interface import GeneratedSet, StimulusSet
from ml.stimuli.line_objects import LINE_OBJECTS
from ml.stimuli.polygons import POLYGONS
from ml.stimuli.svrt.images import SVRT_SETS

STIMULUS_SETS = Registry("eyetoeye.stimulus_sets", GeneratedSet, [POLYGONS, LINE_OBJECTS, *SVRT_SETS])


def set_names() -> str:
    return ", ".join(dict.fromkeys(each.family or each.name for each in STIMULUS_SETS.values()))


def is_battery(name: str) -> bool:
    return name in STIMULUS_SETS and STIMULUS_SETS[name].is_battery


def open_set(
    name: str, *, seed: int, size_px: int | None = None, jitter: bool = True, **options: object
) -> StimulusSet:
    """Without `size_px`, the set has its own usual size."""
    if name not in STIMULUS_SETS:
        raise RefusedError(f"There is no stimulus set called {name!r}. Choose from {set_names()}.")
    known = [option.name for option in STIMULUS_SETS[name].options]
    for option in options:
        if option not in known:
            raise RefusedError(f"The set {name!r} has no option {option!r}. It has: {', '.join(known) or 'none'}.")
    if size_px is not None:
        options["size_px"] = size_px
    return STIMULUS_SETS[name].open(seed=seed, jitter=jitter, **options)
