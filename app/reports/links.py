"""Addresses within one view, for the chart macro that the results pages use too."""

from dataclasses import dataclass
from urllib.parse import urlencode


@dataclass(frozen=True)
class Links:
    root: str
    view: dict[str, str | int | bool | None]

    def link(self, path: str = "", **changes: str | int | bool | None) -> str:
        query = {name: "true" if value is True else value for name, value in (self.view | changes).items() if value}
        return self.root + path + (f"?{urlencode(query)}" if query else "")
