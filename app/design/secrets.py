"""What a study file holds that must not be published. An experimenter may have typed these into a text as well."""

from urllib.parse import parse_qsl, urlsplit

from app.design.definition import Definition

# Shorter values, such as an experiment's number, would match ordinary text.
MIN_SECRET_CHARACTERS = 5


def codes_of(definition: Definition) -> set[str]:
    """Give its completion codes and links, and the credit tokens within those."""
    exits = list(definition.recruitment.exits.model_dump().values())
    tokens = [value for link in exits for _, value in parse_qsl(urlsplit(link).query)]
    return _long_enough(*exits, *tokens)


def secrets_of(definition: Definition) -> set[str]:
    """Give its codes and its contact."""
    return codes_of(definition) | _long_enough(definition.recruitment.contact)


def _long_enough(*values: str) -> set[str]:
    return {value for value in values if len(value) >= MIN_SECRET_CHARACTERS}
