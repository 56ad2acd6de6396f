"""How long work says how far it has got."""

from collections.abc import Callable

# Told what is being done, how much of it is done, and how much there is. A total of 0 is an unknown one.
Report = Callable[[str, int, int], None]


def unreported(stage: str, done: int, total: int) -> None:
    """Ignore a report. This is the `Report` for work that nobody watches."""
