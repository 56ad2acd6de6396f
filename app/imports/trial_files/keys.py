"""What a recorded response stands for: a category's name however it is spelled, a key, a button, or no answer."""

from collections.abc import Iterable
from string import ascii_uppercase, digits

import polars as pl

from app.files.labels import NO_VALUE, distinct, loosely, recoded
from app.files.table import SPACE
from app.imports.trial_files.mapping import Mapping
from app.imports.trial_files.tools import Tool

NO_KEY = ""
"""Every way of writing that no answer came. In a go/no-go task it stands for a category, as any key can."""

_NAMED_KEYS = {"spacebar": "space", "enter": "return"} | {
    spelling: side for side in ("left", "right", "up", "down") for spelling in (f"arrow{side}", f"{side}arrow")
}
_KEY_CODES = {"13": "return", "32": "space", "37": "left", "38": "up", "39": "right", "40": "down"} | {
    str(ord(key)): key.lower() for key in ascii_uppercase + digits
}


class Keys:
    def __init__(self, tool: Tool, *, has_codes: bool) -> None:
        self._no_answer = {*NO_VALUE, "no response", *map(loosely, tool.missing)}
        self._names = _NAMED_KEYS | (_KEY_CODES if has_codes else {})

    def name(self, text: str) -> str:
        """Give one name to a key that tools spell differently, such as `{SPACE}`, `Space`, a space and 32."""
        if text == SPACE:
            return "space"
        key = loosely(text)
        key = key[1:-1] if len(key) > 2 and key[0] + key[-1] == "{}" else key
        return NO_KEY if key in self._no_answer else self._names.get(key, key)

    def look_up(self, texts: Iterable[str], meanings: dict[str, str]) -> dict[str, str]:
        """Find the meaning of each text that has one, by its exact spelling first."""
        by_name = {self.name(key): meaning for key, meaning in reversed(meanings.items())}
        found = ((text, meanings.get(text, by_name.get(self.name(text)))) for text in texts)
        return {text: meaning for text, meaning in found if meaning is not None}

    def translated(self, rows: pl.DataFrame, column: str, mapping: Mapping) -> pl.Series:
        """Put the user's categories in place of keys, going by each row's `key_group` where that has its own."""
        texts = distinct(rows, column)
        general = rows.select(recoded(column, self.look_up(texts, mapping.responses))).to_series()
        by_group = {loosely(group): meanings for group, meanings in mapping.responses_for.items()}
        if not by_group:
            return general
        pairs = rows.select("key_group", column).drop_nulls().unique().group_by("key_group").agg(column).rows()
        own = [
            (group, text, meaning)
            for group, used in pairs
            for text, meaning in self.look_up(used, by_group.get(loosely(group), {})).items()
        ]
        meanings = pl.DataFrame(own, dict.fromkeys(["key_group", column, "meaning"], pl.String), orient="row")
        joined = rows.select("key_group", column).join(meanings, ["key_group", column], "left", maintain_order="left")
        return joined["meaning"].fill_null(general)

    def as_labels(self, texts: Iterable[str], labels: Iterable[str]) -> dict[str, str]:
        """Spell responses as the categories are spelled. `NA` is no answer unless a category is called just that."""
        by_label = {label: label for label in labels}
        by_loose = {loosely(label): label for label in sorted(by_label, reverse=True)}
        by_key = {self.name(label): label for label in by_label if self.name(label) != NO_KEY}
        found = (
            (text, by_label.get(text) or by_loose.get(loosely(text)) or by_key.get(self.name(text))) for text in texts
        )
        return {text: label for text, label in found if label}
