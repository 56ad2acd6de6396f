"""The texts that participants read, for the archive. The study file's may have been edited since."""

import html
from typing import Any

import sqlalchemy as sa

from app.collection.readings import TextRead, texts_read
from app.design.definition import Definition
from app.design.secrets import secrets_of
from app.design.texts import text_html
from app.reports.exports.privacy import without
from app.store.tables.trials import observers
from app.studies.changes import former_secrets
from app.studies.study import Study

PATH = "materials/texts.json"
MARKDOWN_TEXTS = ("consent", "instructions", "debrief", "missed_criterion")


def read_by_participants(connection: sa.Connection, study: Study) -> list[TextRead]:
    return texts_read(connection, study, observers.c.source == "collected")


def text_records(connection: sa.Connection, study: Study, read: list[TextRead]) -> list[dict[str, Any]]:
    """List the texts without secrets. An earlier one can hold a code or a contact that has since been replaced."""
    secrets = secrets_of(study.definition) | former_secrets(connection, study)
    secrets |= {html.escape(each) for each in secrets}
    return [text._asdict() | {"html": text.html and without(secrets, text.html)} for text in read]


def readers_of_other_texts(study: Study, read: list[TextRead]) -> set[str]:
    """Give those who are known to have read another text than the study file has now."""
    return {
        observer
        for text in read
        if text.name in MARKDOWN_TEXTS and text.html not in (None, text_html(study.definition, text.name))
        for observer in text.observers
    }


def without_unread_texts(public: Definition, study: Study, read: list[TextRead]) -> Definition:
    """Replace each text that was edited after its last reader, so that it cannot pass for what people saw."""
    unread = {}
    for name in MARKDOWN_TEXTS:
        versions = {text.html for text in read if text.name == name}
        if versions and not versions & {None, text_html(study.definition, name)}:
            unread[name] = f"This text was changed after the last participant had read it. Theirs is in {PATH}."
    return public.model_copy(update={"text": public.text.model_copy(update=unread)})
