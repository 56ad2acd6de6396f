"""The experimenter's Markdown, as HTML that can do no harm."""

import hashlib
from collections.abc import Iterable
from functools import lru_cache
from math import ceil

from markdown_it import MarkdownIt
from markupsafe import Markup

from app.design.definition import Definition
from app.design.people import Question
from app.design.words import PLACEHOLDER, Text

READING_MINUTES = 2

# Without `html`, tags stay text. The library itself refuses javascript: links.
_markdown = MarkdownIt("commonmark", {"html": False}).enable("table")


def major_units(pence: int) -> str:
    return f"{pence // 100}.{pence % 100:02}"


def longest_minutes(definition: Definition) -> int:
    """Estimate how long the study takes someone who needs every trial."""
    protocol, total_ms = definition.protocol, 0.0
    feedback_ms = (protocol.correct_feedback_ms + protocol.incorrect_feedback_ms) / 2
    for phase in definition.procedure.phases:
        trial_ms = phase.pace.fixation_ms + (phase.pace.exposure_ms or 0) + phase.typical_response_ms
        total_ms += phase.most_trials * (trial_ms + (feedback_ms if phase.has_feedback else 0))
    return READING_MINUTES + ceil(total_ms / 60_000)


def text_html(definition: Definition, name: str) -> str:
    values: dict[str, object] = {
        "minutes": longest_minutes(definition),
        "categories": len(definition.stimuli.categories),
        "bonus": f"{major_units(definition.payment.max_bonus_pence)} {definition.payment.currency}",
    }
    for phase in definition.procedure.phases:
        values |= phase.placeholders()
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


def questions_html(questions: Iterable[Question]) -> str:
    """List the questions as they are asked, for the same record."""

    def asked(question: Question) -> str:
        answers = {
            "choice": " | ".join(question.options),
            "number": f"{question.min} to {question.max}",
            "text": "any text",
        }
        return f"{question.prompt} ({answers[question.kind]}; {'required' if question.required else 'optional'})"

    return _definition_list((question.name, asked(question)) for question in questions)


def _definition_list(entries: Iterable[tuple[str, str]]) -> str:
    lines = (Markup("<dt>{}</dt><dd>{}</dd>\n").format(name, text) for name, text in entries)
    return f'<dl class="facts">\n{"".join(lines)}</dl>\n'


def text_version(html: str) -> str:
    return hashlib.sha256(html.encode()).hexdigest()[:12]


consent_version = text_version
