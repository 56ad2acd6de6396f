"""What must not be published: completion codes, credit tokens, contact details and paths on the lab's machines."""

from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from app.participants.definition import Exits, Recruitment
from app.studies.definition import OWN_IMAGES, Definition, from_fields

# No longer than a secret, so that no text grows past its limit.
REMOVED = "[...]"
# Shorter values, such as an experiment's number, would match ordinary text.
MIN_SECRET_CHARACTERS = 5


def public_definition(definition: Definition) -> Definition:
    """Still a valid study file. The user's own images are the folder beside it, with their split spelled out."""
    fields = _without_codes(definition, definition.recruitment.contact)
    fields["recruitment"] = {"target": definition.recruitment.target}
    fields["networks"] = without_paths(fields["networks"])
    if definition.stimuli.set == OWN_IMAGES:
        fields["stimuli"] |= {"images": "stimuli", "test_share": None}
    return from_fields(fields)


def definition_without_codes(definition: Definition) -> Definition:
    """For a read-only token: all of it but the exits, which are empty."""
    fields = _without_codes(definition)
    # A recruiter other than a plain link would be refused without its exits, so they are emptied afterwards.
    recruitment = definition.recruitment.model_copy(update={"exits": Exits()})
    return from_fields(fields).model_copy(update={"recruitment": recruitment})


def without_secrets(text: str, recruitment: Recruitment, *more: str) -> str:
    """An experimenter may have typed a completion code or a credit token into the debrief as well."""
    exits = list(recruitment.exits.model_dump().values())
    tokens = [value for link in exits for _, value in parse_qsl(urlsplit(link).query)]
    secrets = {each for each in (*exits, *tokens, *more) if len(each) >= MIN_SECRET_CHARACTERS}
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REMOVED)
    return text


def _without_codes(definition: Definition, *more: str) -> dict[str, Any]:
    def cleaned(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: cleaned(each) for key, each in value.items()}
        return without_secrets(value, definition.recruitment, *more) if isinstance(value, str) else value

    fields = definition.model_dump(mode="json")
    fields["description"] = cleaned(fields["description"])
    fields["text"] = cleaned(fields["text"]) | {"language": definition.text.language}
    return fields


def without_paths(value: Any) -> Any:
    """JSON in which each weights file has its name alone."""
    if isinstance(value, dict):
        return {key: without_paths(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_paths(each) for each in value]
    if isinstance(value, str) and value.lower().endswith(".safetensors") and not value.startswith("https://"):
        # This kind of path splits at either slash.
        return PureWindowsPath(value).name
    return value
