"""A mapping as the controls under "Choose columns", and back."""

from collections import Counter
from typing import NamedTuple
from urllib.parse import quote

from pydantic import ValidationError
from starlette.datastructures import FormData

from app.errors import field_problems
from app.imports.import_preview import Preview
from app.imports.trial_files import mapping as mappings
from app.imports.trial_files.keys import NO_KEY, Keys
from app.imports.trial_files.mapping import ROLES, Filter, Mapping, key_meanings
from app.imports.trial_files.tools import PLAIN
from app.web.posted import file_name, posted_files, posted_text
from ml.errors import RefusedError

# A role's control has a column's name, nothing for "as the files suggest", or this. Names have no spaces around them.
NO_COLUMN = " none "
MAX_KEYS = 12

_SETTINGS = ("rt_unit", "no_answer", "namesakes", "sets", "kind", "keep_practice")
# Whether the values are to be equal, and whether a value is typed.
_TESTS = {"is": (True, True), "is not": (False, True), "is filled": (False, False), "is empty": (True, False)}


class FilterRow(NamedTuple):
    column: str
    test: str
    value: str


class KeyRow(NamedTuple):
    key: str
    rows: int
    meaning: str


class MappingForm(NamedTuple):
    mapping: Mapping
    columns: dict[str, list[str]]
    """The value of each control of each role."""
    filters: list[FilterRow]
    keys: list[KeyRow]
    responses_for: str
    patterns: str
    download_url: str
    no_column: str = NO_COLUMN
    tests: tuple[str, ...] = tuple(_TESTS)


def posted_mapping(form: FormData) -> Mapping:
    """Read a mapping from the form's controls, or from a saved one if that comes with the form."""
    for file in posted_files(form, "mapping"):
        return mappings.from_toml(file.file.read(mappings.MAX_FILE_BYTES + 1), file_name(file))

    def texts(name: str) -> list[str]:
        return [value for value in form.getlist(name) if isinstance(value, str)]

    def lines(name: str) -> list[str]:
        return [line for line in posted_text(form, name).splitlines() if line.strip()]

    filters = [
        Filter(column, _TESTS[test][0], value if _TESTS[test][1] else "")
        for column, test, value in _posted_filters(form)
        # One whose value has yet to be typed does nothing.
        if value or not _TESTS[test][1]
    ]
    meanings = zip(texts("key"), texts("meaning"), strict=False)
    fields = {
        "columns": {
            role: [name for name in texts(role) if name not in ("", NO_COLUMN)] for role in ROLES if any(texts(role))
        },
        "patterns": {
            role.strip(): text.strip() for role, _, text in (each.partition("=") for each in lines("patterns"))
        },
        "only": [str(each) for each in filters],
        "responses": {key: meaning.strip() for key, meaning in meanings if meaning.strip()},
        "responses_for": key_meanings([], lines("responses_for"))[1],
    }
    try:
        return Mapping.model_validate(
            fields | {name: value for name in _SETTINGS if (value := posted_text(form, name))}
        )
    except ValidationError as error:
        raise RefusedError("\n".join(field_problems(error))) from None


def form_of(filters: list[FilterRow], mapping: Mapping, preview: Preview) -> MappingForm:
    by_group = mapping.responses_for.items()
    return MappingForm(
        mapping,
        {role: list(mapping.columns.get(role, [""]) or [NO_COLUMN]) for role in ROLES},
        [*filters, FilterRow("", "is", "")],
        _key_rows(mapping, preview),
        "\n".join(f"{who}: {key} = {meaning}" for who, each in by_group for key, meaning in each.items()),
        "\n".join(f"{role} = {pattern}" for role, pattern in mapping.patterns.items()),
        "data:application/toml;charset=utf-8," + quote(mappings.to_toml(mapping)),
    )


def _posted_filters(form: FormData) -> list[FilterRow]:
    rows = zip(*(form.getlist(name) for name in ("only_column", "only_test", "only_value")), strict=False)
    return [
        FilterRow(str(column), str(test), str(value).strip())
        for column, test, value in rows
        if column and test in _TESTS
    ]


def filter_rows(form: FormData, mapping: Mapping) -> list[FilterRow]:
    if not posted_files(form, "mapping"):
        # As they were posted, since one may be half filled in.
        return _posted_filters(form)
    tests = {meaning: test for test, meaning in _TESTS.items()}
    return [FilterRow(each.column, tests[each.is_equal, bool(each.value)], each.value) for each in mapping.filters]


def _key_rows(mapping: Mapping, preview: Preview) -> list[KeyRow]:
    """List the commonest responses, and any that have been given a meaning."""
    keys = Keys(PLAIN, has_codes=False)
    counts: Counter[str] = Counter()
    # F and f are one key, which is shown in its commonest spelling.
    spellings = {NO_KEY: NO_KEY}
    for text, count in preview.tally.responses.most_common():
        key = spellings.setdefault(keys.name(text), text)
        counts[key] += count
    shown = list(counts)[:MAX_KEYS]
    return [
        KeyRow(key, counts[key], mapping.responses.get(key, "")) for key in dict.fromkeys([*shown, *mapping.responses])
    ]
