"""What changed between two study files, in words for the change log."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

# Longer texts are logged by the passages that changed.
MAX_QUOTED_CHARACTERS = 120


def differences(old: Any, new: Any, field: str = "") -> Iterator[str]:
    if isinstance(old, dict) and isinstance(new, dict):
        for key in old | new:
            yield from differences(old.get(key), new.get(key), f"{field}.{key}".removeprefix("."))
    elif old == new:
        return
    elif isinstance(old, str) and isinstance(new, str) and max(len(old), len(new)) > MAX_QUOTED_CHARACTERS:
        yield f"{field}: {'; '.join(_changed_passages(old, new))}"
    else:
        yield f"{field}: {old!r} → {new!r}"


def _changed_passages(old: str, new: str) -> Iterator[str]:
    """Compare sentence by sentence. Each keeps the space after it, so that nothing is lost between two."""
    before, after = (re.split(r"(?<=[.!?] )|(?<=\n)", text) for text in (old, new))
    for kind, old_start, old_end, new_start, new_end in SequenceMatcher(None, before, after).get_opcodes():
        removed, added = "".join(before[old_start:old_end]), "".join(after[new_start:new_end])
        if kind == "replace":
            yield f"{removed!r} → {added!r}"
        elif kind == "delete":
            yield f"removed {removed!r}"
        elif kind == "insert":
            yield f"added {added!r}"
