"""What must not be published: completion codes, credit tokens, contact details and paths on the lab's machines."""

from pathlib import PureWindowsPath
from typing import Any
from urllib.parse import parse_qsl, urlsplit

from app.studies.definition import OWN_IMAGES, Definition, from_fields

# No longer than a secret, so that no text grows past its limit.
REMOVED = "[...]"
# Shorter values, such as an experiment's number, would match ordinary text.
MIN_SECRET_CHARACTERS = 5


def public_definition(definition: Definition) -> Definition:
    """Still a valid study file. The user's own images are the folder beside it, with their split spelled out."""
    recruitment = definition.recruitment
    exits = list(recruitment.exits.model_dump().values())
    tokens = [value for link in exits for _, value in parse_qsl(urlsplit(link).query)]
    secrets = {each for each in (*exits, *tokens, recruitment.contact) if len(each) >= MIN_SECRET_CHARACTERS}

    def without_secrets(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: without_secrets(each) for key, each in value.items()}
        # An experimenter may have typed a code into the debrief as well.
        for secret in sorted(secrets, key=len, reverse=True) if isinstance(value, str) else ():
            value = value.replace(secret, REMOVED)
        return value

    fields = definition.model_dump(mode="json")
    fields["recruitment"] = {"target": recruitment.target}
    fields["networks"] = without_paths(fields["networks"])
    fields["description"] = without_secrets(fields["description"])
    fields["text"] = without_secrets(fields["text"]) | {"language": definition.text.language}
    if definition.stimuli.set == OWN_IMAGES:
        fields["stimuli"] |= {"images": "stimuli", "test_share": None}
    return from_fields(fields)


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
