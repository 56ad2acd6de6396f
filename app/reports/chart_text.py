"""Making any text safe for the chart library, in the browser and on the server. Users' labels can hold anything."""

import re
from collections.abc import Callable
from typing import Any

# Vega keeps values as the keys of plain JavaScript objects, where these are already taken.
_JAVASCRIPT_NAMES = {
    *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable", "toLocaleString", "toString"),
    *("valueOf", "__proto__", "__defineGetter__", "__defineSetter__", "__lookupGetter__", "__lookupSetter__"),
}
_INVISIBLE = "\u200b"
# An SVG cannot hold these, and the library that lays out text aborts its process on them.
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
# JavaScript counts each of these, emoji among them, as two characters.
_TWO_UNITS = re.compile("[\U00010000-\U0010ffff]")
_PRIVATE_USE = range(0xE000, 0xF900)


def drawable(spec: dict[str, Any]) -> dict[str, Any]:
    def safe(text: str) -> str:
        if text in _JAVASCRIPT_NAMES:
            return text + _INVISIBLE
        # By its code, so that two labels never become one.
        return _NOT_XML.sub(lambda found: ascii(found[0]).strip("'"), text)

    changed: dict[str, Any] = with_texts(spec, safe)
    return changed


def with_stand_ins(spec: dict[str, Any]) -> tuple[dict[str, Any], dict[int, str]]:
    """Put one character in place of each emoji, since Vega fails if it cuts one in two to shorten a long label.

    The second result is the table for `str.translate` that puts the emoji back.
    """
    used: set[str] = set()
    with_texts(spec, used.update)
    wide = sorted(filter(_TWO_UNITS.match, used))
    free = (code for code in _PRIVATE_USE if chr(code) not in used)
    originals = dict(zip(free, wide, strict=False))
    stand_ins = {character: chr(code) for code, character in originals.items()}
    return with_texts(spec, lambda text: _TWO_UNITS.sub(lambda found: stand_ins.get(found[0], "?"), text)), originals


def with_texts(value: Any, change: Callable[[str], Any]) -> Any:
    """Copy a JSON value, with `change` applied to each text in it but the keys."""
    if isinstance(value, dict):
        return {key: with_texts(each, change) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [with_texts(each, change) for each in value]
    return change(value) if isinstance(value, str) else value
