"""What a measure is, and what it is given. The built-in ones are in `measures/`, and a package can add others."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import polars as pl

from app.analysis.estimate import Estimate
from app.analysis.plan import Plan
from app.analysis.trials import NO_CONDITION, Group, groups_of, in_order, tested
from ml.registry import Option


class Unit(NamedTuple):
    name: str
    """What the values in records are, such as "ms"."""
    write: Callable[[float], str]
    shown_in: str = ""
    """What a table's heading must say its numbers are in, if they do not show it themselves."""


def _decimals(value: float, places: int) -> str:
    return f"{value:z.{places}f}".replace("-", "−")


SHARE = Unit("share", lambda value: f"{value:.1%}")
POINTS = Unit("difference of shares", lambda value: _decimals(value * 100, 1), shown_in="percentage points")
COUNT = Unit("count", lambda value: f"{value:g}")
NUMBER = Unit("number", lambda value: _decimals(value, 3))
STATISTIC = Unit("number", lambda value: _decimals(value, 2))
P_VALUE = Unit("probability", lambda value: "< 0.001" if value < 0.001 else f"{value:.3f}")


class Metric(NamedTuple):
    """One kind of number that a measure gives. Its `name` is the `metric` of those estimates."""

    name: str
    title: str
    unit: Unit
    definition: str

    @property
    def heading(self) -> str:
        return f"{self.title}, in {self.unit.shown_in}" if self.unit.shown_in else self.title


class PrintedTable(NamedTuple):
    """A table of `eyetoeye analyse`, with a row for each of the groups' estimates of the metrics named in `rows`."""

    heading: str
    rows: tuple[str, ...]
    columns: tuple[str, ...] = ()
    """Further metrics, whose values go beside the row of the same observer and condition."""


@dataclass(frozen=True)
class Dataset:
    """The trials of one stimulus set that count, with the columns of `trials.SCHEMA` but those about exclusion."""

    trials: pl.DataFrame
    plan: Plan
    extended: bool = False
    """Whether networks' further test images are in `test`."""
    list_pairs: bool = True
    """Whether estimates for pairs of single observers are wanted. Pages do not show them, and they are slow."""

    @cached_property
    def test(self) -> pl.DataFrame:
        return tested(self.trials, extended=self.extended)

    @cached_property
    def groups(self) -> list[Group]:
        """The groups that took the test, with people first."""
        return groups_of(self.test)

    @cached_property
    def conditions(self) -> list[str]:
        """The test's conditions, with the baseline first. A design without conditions has none."""
        names = in_order(self.test["condition"].unique())
        return [] if names == [NO_CONDITION] else sorted(names, key=lambda name: name != self.plan.baseline)


@dataclass(frozen=True)
class Measure:
    name: str
    metrics: Sequence[Metric]
    function: Callable[[Dataset], Iterable[Estimate]]
    """It yields nothing where the trials do not allow the measure."""
    options: tuple[Option, ...] = ()
    """Their values reach the function in `plan.options`."""
    printed: Sequence[PrintedTable] | None = None
    """By default, `eyetoeye analyse` prints a table for each metric."""
    has_own_section: bool = False
    """Whether the results pages draw it themselves. Otherwise they show a plain table for each metric."""
