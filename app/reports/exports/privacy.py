"""What must not be published: completion codes, credit tokens, contact details and paths on the lab's machines."""

from dataclasses import replace
from functools import partial
from pathlib import PureWindowsPath
from typing import Any

import sqlalchemy as sa

from app.design.definition import OWN_IMAGES, Definition, from_fields
from app.design.options import STORED
from app.design.people import Exits
from app.design.secrets import codes_of, secrets_of
from app.reports.chart_text import with_texts
from app.store.connection import Database
from app.studies.changes import former_secrets
from app.studies.study import Study

# No longer than a secret, so that no text grows past its limit.
REMOVED = "[...]"


def public_definition(connection: sa.Connection, study: Study) -> Definition:
    """Make a valid study file without secrets. Own images become the folder beside it, with their split spelled out."""
    definition = study.definition
    fields = _fields_without(secrets_of(definition) | former_secrets(connection, study), definition)
    fields["recruitment"] = {"target": definition.recruitment.target}
    fields["networks"] = without_paths(fields["networks"])
    if definition.stimuli.set == OWN_IMAGES:
        fields["stimuli"] |= {"images": "stimuli", "test_share": None}
    return from_fields(fields, STORED)


def study_without_codes(database: Database, study: Study) -> Study:
    """Copy a study for a read-only token: its exits are empty, and no text holds a code that it has or had."""
    with database.read() as connection:
        fields = _fields_without(codes_of(study.definition) | former_secrets(connection, study), study.definition)
    # A recruiter other than a plain link would be refused without its exits, so they are emptied afterwards.
    recruitment = study.definition.recruitment.model_copy(update={"exits": Exits()})
    return replace(study, definition=from_fields(fields, STORED).model_copy(update={"recruitment": recruitment}))


def without(secrets: set[str], text: str) -> str:
    for secret in sorted(secrets, key=len, reverse=True):
        text = text.replace(secret, REMOVED)
    return text


def _fields_without(secrets: set[str], definition: Definition) -> dict[str, Any]:
    fields = definition.model_dump(mode="json")
    fields["description"] = without(secrets, definition.description)
    fields["text"] = with_texts(fields["text"], partial(without, secrets)) | {"language": definition.text.language}
    return fields


def without_paths(value: Any) -> Any:
    """Copy a JSON value, with each weights file reduced to its name."""

    def name_alone(text: str) -> str:
        is_path = text.lower().endswith(".safetensors") and not text.startswith("https://")
        # This kind of path splits at either slash.
        return PureWindowsPath(text).name if is_path else text

    return with_texts(value, name_alone)
