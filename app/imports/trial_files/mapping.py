"""What the user says about their files: which column is which, which rows count, and what the keys mean."""

import tomllib
from collections.abc import Iterable
from typing import Annotated, Literal, NamedTuple, get_args

import tomli_w
from pydantic import BaseModel, BeforeValidator, ConfigDict, ValidationError

from app.errors import field_problems
from app.files.text import as_text
from app.imports.trial_files.tools import TimeUnit, Tool
from ml.errors import RefusedError

MAX_FILE_BYTES = 1_000_000

Role = Literal[
    "observer",
    "category",
    "response",
    "condition",
    "stimulus",
    "expected",
    "correct",
    "rt",
    "stimulus_set",
    "key_group",
]
ROLES: tuple[Role, ...] = get_args(Role)


def _as_list(names: object) -> object:
    return [name for name in [names] if name] if isinstance(names, str) else names


class Mapping(BaseModel):
    """Whatever is left unsaid is taken from the files, or asked for."""

    model_config = ConfigDict(frozen=True, extra="forbid", coerce_numbers_to_str=True)

    columns: dict[Role, Annotated[tuple[str, ...], BeforeValidator(_as_list)]] = {}
    """Of several columns for one role, each row has the first that is filled. With none, the role is not read."""
    patterns: dict[Role, str] = {}
    """Regular expressions whose first group is the part of a value to keep, such as the folder in an image's path."""
    only: tuple[str, ...] = ()
    """Each is a `Filter`."""
    responses: dict[str, str] = {}
    """The category that each key or button stands for."""
    responses_for: dict[str, dict[str, str]] = {}
    """The same for one observer, or for one value of the `key_group` column."""
    rt_unit: TimeUnit | None = None
    no_answer: Literal["wrong", "skip"] | None = None
    keep_practice: bool = False
    namesakes: Literal["join", "separate"] | None = None
    """Whether one name in several files, or in several imports, is one person."""
    sets: Literal["join", "separate"] | None = None
    kind: Literal["human", "network"] | None = None

    @property
    def names_answers(self) -> bool:
        """Say whether the user chose the main columns, so that the others' names need not mean what ours do."""
        return "category" in self.columns or "response" in self.columns

    def every_row_is_a_trial(self, tool: Tool) -> bool:
        """Say whether the files are plain tables that the user has not described, so that a gap in one is a mistake."""
        is_described = self.columns or self.patterns or self.only or self.responses or self.responses_for
        return not (tool.logs_every_screen or is_described)

    @property
    def filters(self) -> list[Filter]:
        return [Filter.parse(text) for text in self.only]


class Filter(NamedTuple):
    """`COLUMN=VALUE`, `COLUMN!=VALUE`, or `COLUMN` alone for "is filled". An empty value is an empty cell."""

    column: str
    is_equal: bool
    value: str

    @classmethod
    def parse(cls, text: str) -> Filter:
        column, sign, value = text.partition("=")
        return cls(column.removesuffix("!").strip(), bool(sign) and not column.endswith("!"), value.strip())

    def __str__(self) -> str:
        if self.is_equal:
            return f"{self.column}={self.value}"
        return f"{self.column}!={self.value}" if self.value else self.column


class UndecidedError(RefusedError):
    """The files can be read in more than one way, and a setting of the mapping would say which."""

    # Both have defaults because an error is pickled by its message alone.
    def __init__(self, message: str, setting: str = "", options: str = "") -> None:
        super().__init__(message)
        self.setting = setting
        # How to answer on the command line.
        self.options = options


def from_toml(data: bytes, filename: str) -> Mapping:
    if len(data) > MAX_FILE_BYTES:
        raise RefusedError(f"{filename} is larger than the limit of 1 MB for a mapping.")
    try:
        return Mapping.model_validate(tomllib.loads(as_text(data, filename)))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise RefusedError(f"{filename} is not a saved mapping, which is in TOML: {error}") from None
    except ValidationError as error:
        raise RefusedError("\n".join(f"{filename}: {problem}" for problem in field_problems(error))) from None


def to_toml(mapping: Mapping) -> str:
    fields = mapping.model_dump(exclude_defaults=True)
    if mapping.columns:
        fields["columns"] = {
            role: names if len(names) > 1 else "".join(names) for role, names in mapping.columns.items()
        }
    return "# For `eyetoeye analyse FILE... --mapping THIS_FILE`, or an import in the dashboard.\n" + tomli_w.dumps(
        fields
    )


def key_meanings(general: Iterable[str], by_group: Iterable[str]) -> tuple[dict[str, str], dict[str, dict[str, str]]]:
    """Read `KEY=CATEGORY` and `WHO:KEY=CATEGORY`, as the command line and the dashboard take them."""

    def add(meanings: dict[str, str], text: str) -> None:
        # The key can be = itself.
        key, sign, category = ("=", "=", text[2:]) if text.startswith("==") else text.partition("=")
        if not (sign and category.strip()):
            raise RefusedError(f"Write each response with its category, as in f=cat, not: {text}")
        key = key.strip() or key[:1]
        if meanings.setdefault(key, category.strip()) != category.strip():
            raise RefusedError(f"The response {key} is said to stand for both {meanings[key]} and {category.strip()}.")

    for_all: dict[str, str] = {}
    for_some: dict[str, dict[str, str]] = {}
    for text in general:
        add(for_all, text)
    for text in by_group:
        who, sign, meaning = text.partition(":")
        if not sign:
            raise RefusedError(f"Write for whom a response has this meaning, as in p2:f=dog, not: {text}")
        add(for_some.setdefault(who.strip(), {}), meaning.strip())
    return for_all, for_some
