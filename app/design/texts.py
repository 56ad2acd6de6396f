"""The experimenter's Markdown, as HTML that can do no harm."""

import hashlib
from collections.abc import Iterable, Mapping
from functools import lru_cache
from math import ceil
from typing import Any

from markdown_it import MarkdownIt
from markupsafe import Markup

from app.design.course import correct_needed
from app.design.definition import Definition
from app.design.words import PLACEHOLDER, Text

# For estimating how long the study takes.
TYPICAL_RESPONSE_MS = 1000
UNTIMED_RESPONSE_MS = 4000
READING_MINUTES = 2

# Without `html`, tags stay text. The library itself refuses javascript: links.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


def major_units(pence: int) -> str:
    return f"{pence // 100}.{pence % 100:02}"


def longest_minutes(definition: Definition) -> int:
    """For someone who needs every training block."""
    protocol, stimuli = definition.protocol, definition.stimuli
    trial_ms = protocol.fixation_ms + protocol.exposure_ms + TYPICAL_RESPONSE_MS
    feedback_ms = (protocol.correct_feedback_ms + protocol.incorrect_feedback_ms) / 2
    if protocol.streak:
        images = protocol.streak.max_images * len(stimuli.conditions)
        return READING_MINUTES + ceil(images * (UNTIMED_RESPONSE_MS + feedback_ms) / 60_000)
    training_trials = protocol.training.max_blocks * protocol.training.block_trials
    test_trials = protocol.test.images_per_cell * len(stimuli.categories) * len(stimuli.conditions)
    return READING_MINUTES + ceil((training_trials * (trial_ms + feedback_ms) + test_trials * trial_ms) / 60_000)


def text_html(definition: Definition, name: str) -> str:
    training, payment = definition.protocol.training, definition.payment
    values = {
        "minutes": longest_minutes(definition),
        "categories": len(definition.stimuli.categories),
        "block_trials": training.block_trials,
        "needed": correct_needed(definition.protocol),
        "max_blocks": training.max_blocks,
        "bonus": f"{major_units(payment.max_bonus_pence)} {payment.currency}",
    }
    if streak := definition.protocol.streak:
        values |= {"block_trials": streak.max_images, "max_blocks": len(definition.stimuli.conditions)}
    source = PLACEHOLDER.sub(lambda found: str(values.get(found[1], found[0])), getattr(definition.text, name))
    return _rendered(source)


@lru_cache(maxsize=256)
def _rendered(source: str) -> str:
    html: str = _markdown.render(source)
    return html


@lru_cache(maxsize=256)
def words_html(text: Text) -> str:
    """List the title and every short phrase of the participant's pages, for the record of what they read."""
    return _definition_list({"title": text.title, **text.words.model_dump()}.items())


def questions_html(questions: Iterable[Mapping[str, Any]]) -> str:
    """List the questions as they are asked, for the same record."""

    def asked(question: Mapping[str, Any]) -> str:
        answers = {
            "choice": " | ".join(question["options"]),
            "number": f"{question['min']} to {question['max']}",
            "text": "any text",
        }
        return (
            f"{question['prompt']} ({answers[question['kind']]}; {'required' if question['required'] else 'optional'})"
        )

    return _definition_list((question["name"], asked(question)) for question in questions)


def _definition_list(entries: Iterable[tuple[str, str]]) -> str:
    lines = (Markup("<dt>{}</dt><dd>{}</dd>\n").format(name, text) for name, text in entries)
    return f'<dl class="facts">\n{"".join(lines)}</dl>\n'


def text_version(html: str) -> str:
    return hashlib.sha256(html.encode()).hexdigest()[:12]


consent_version = text_version
