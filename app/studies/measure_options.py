"""Checking the options that measures own in a study file's `[analysis]`, since `app.design` knows no measure."""

from pydantic import ValidationError

from app.design.definition import Analysis
from app.design.options import checked_options
from app.errors import field_problems
from ml.errors import RefusedError
from ml.registry import Option
lazy from app.analysis.measures import MEASURES


def measure_options() -> tuple[Option, ...]:
    options = tuple(option for measure in MEASURES.values() for option in measure.options)
    names = [*Analysis.model_fields, *(option.name for option in options)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise RefusedError(f"A measure has an option called {repeated[0]!r}, and that name is taken.")
    return options


def with_checked_options(analysis: Analysis) -> Analysis:
    try:
        values = checked_options(measure_options(), analysis.options)
    except ValidationError as error:
        raise RefusedError("\n".join(f"analysis.{problem}" for problem in field_problems(error))) from None
    return analysis.model_copy(update={name: values[name] for name in analysis.options})
