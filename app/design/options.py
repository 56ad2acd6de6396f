"""Settings that a registry's entry owns, such as a stimulus set's. A study file has them beside the others."""

from collections.abc import Mapping
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel, ConfigDict, Field, create_model

from app.design.section import Section
from ml.registry import Option


class SectionWithOptions(Section):
    model_config = ConfigDict(extra="allow")

    @property
    def options(self) -> dict[str, Any]:
        """The options that were given a value."""
        return {name: value for name, value in (self.model_extra or {}).items() if value is not None}

    @classmethod
    def with_checked_options(cls, fields: object, key: str, entries: Mapping[str, tuple[Option, ...]]) -> object:
        """Check a section's fields against the options of the entry that `key` names, and list all of those.

        The options of an unknown entry are kept as they are. Its package may have been uninstalled, and its studies
        must still open.
        """
        if not isinstance(fields, dict):
            return fields
        own = {name: value for name, value in fields.items() if name in cls.model_fields}
        given = {name: value for name, value in fields.items() if name not in own and value is not None}
        chosen = str(fields.get(key, cls.model_fields[key].default))
        if chosen not in entries:
            return own | given
        offered = entries[chosen]
        if taken := [each.name for each in offered if each.name in cls.model_fields]:
            raise ValueError(f"{chosen} has an option called {taken[0]!r}, and that name is taken")
        of_others = {each.name for options in entries.values() for each in options}
        of_others -= {each.name for each in offered}
        if misplaced := [name for name in given if name in of_others]:
            raise ValueError(f'{misplaced[0]} does not apply to {key} = "{chosen}"')
        return own | checked_options(offered, given)


def checked_options(offered: tuple[Option, ...], given: Mapping[str, object]) -> dict[str, Any]:
    """Give the value of each option, which is None if it was left out. Raises pydantic's `ValidationError`."""
    # A form and a command line give only text, which pydantic would not match with a choice among numbers.
    choices = {each.name: {str(choice): choice for choice in choices_of(each)} for each in offered}
    values = {name: choices.get(name, {}).get(str(value), value) for name, value in given.items()}
    return options_model(offered).model_validate(values).model_dump(mode="json")


def choices_of(option: Option) -> tuple[object, ...]:
    return get_args(option.type) if get_origin(option.type) is Literal else ()


@cache
def options_model(options: tuple[Option, ...]) -> type[BaseModel]:
    fields: dict[str, Any] = {each.name: (each.type | None, Field(None, description=each.help)) for each in options}
    return create_model("Options", __base__=Section, **fields)
