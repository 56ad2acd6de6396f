"""Settings that a registry's entry owns, such as a stimulus set's. A study file has them beside the others."""

from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any, ClassVar, Literal, get_args, get_origin

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    GetJsonSchemaHandler,
    ValidationError,
    ValidationInfo,
    create_model,
    model_validator,
)
from pydantic.json_schema import JsonSchemaValue
from pydantic_core import CoreSchema

from app.design.section import Section
from ml.registry import Option

# Marks an option in a JSON schema, and names the first entry that has it.
OWNER = "x-owner"
# The context in which a stored study or run is read. Its options are not checked again: their package may have changed
# or gone, and it must still open.
STORED = "stored"


class SectionWithOptions(Section):
    model_config = ConfigDict(extra="allow")

    @property
    def options(self) -> dict[str, Any]:
        """The options that were given a value."""
        return {name: value for name, value in (self.model_extra or {}).items() if value is not None}


class SectionWithChoice(SectionWithOptions):
    """A section whose key `chosen_by` names an entry, and which takes that entry's options."""

    chosen_by: ClassVar[str]

    @classmethod
    @abstractmethod
    def options_by_entry(cls) -> dict[str, tuple[Option, ...]]: ...

    @model_validator(mode="before")
    @classmethod
    def has_only_its_options(cls, fields: object, info: ValidationInfo) -> object:
        """Check the chosen entry's options, and give None to every other option that there is."""
        if not isinstance(fields, dict):
            return fields
        own = {name: value for name, value in fields.items() if name in cls.model_fields}
        given = {name: value for name, value in fields.items() if name not in own and value is not None}
        entries, chosen = cls.options_by_entry(), str(own.get(cls.chosen_by, cls.model_fields[cls.chosen_by].default))
        every = (option.name for options in entries.values() for option in options)
        unset = {name: None for name in every if name not in cls.model_fields}
        if chosen not in entries or info.context == STORED:
            return own | unset | given
        offered = [option.name for option in entries[chosen]]
        if taken := [name for name in offered if name in cls.model_fields]:
            raise ValueError(f"{chosen} has an option called {taken[0]!r}, and that name is taken")
        if misplaced := [name for name in given if name in unset and name not in offered]:
            raise ValueError(f'{misplaced[0]} does not apply to {cls.chosen_by} = "{chosen}"')
        with also_reporting(lambda: cls.model_validate(own)):
            return own | unset | checked_options(entries[chosen], given)

    @classmethod
    def __get_pydantic_json_schema__(cls, core_schema: CoreSchema, handler: GetJsonSchemaHandler) -> JsonSchemaValue:
        """List every entry's options too, for the API's reference."""
        schema = handler(core_schema)
        properties = handler.resolve_ref_schema(schema)["properties"]
        for entry, options in cls.options_by_entry().items():
            for name, about in options_model(options).model_json_schema()["properties"].items():
                properties.setdefault(
                    name, about | {"description": f"For {entry}: {about['description']}", OWNER: entry}
                )
        return schema


@contextmanager
def also_reporting(check_the_rest: Callable[[], object]) -> Iterator[None]:
    """Keep a mistake in the options from hiding those in the other fields, which pydantic would then not check."""
    try:
        yield
    except ValidationError as error:
        try:
            check_the_rest()
        except ValidationError as others:
            problems: list[Any] = others.errors() + error.errors()
            raise ValidationError.from_exception_data(error.title, problems) from None
        raise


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
