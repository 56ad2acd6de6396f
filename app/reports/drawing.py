"""A figure that knows which chart draws it."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from app.reports.figures import Figure, Row
lazy from app.reports.theme import themed


@dataclass(frozen=True)
class Drawing(Figure):
    chart: Callable[[list[Row], int], object]
    """Lays the rows out as an Altair chart of a width in pixels."""

    def spec(self, width_px: int) -> dict[str, Any]:
        return themed(self.chart(self.rows, width_px), self)
