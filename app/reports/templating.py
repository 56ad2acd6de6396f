"""The templates of pages and of the archive's report."""

from datetime import datetime

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from app.phrases import counted, duration, percent


def moment(at: datetime | None) -> str:
    if at is None:
        return "–"
    return Markup('<time datetime="{}">{}</time>').format(at.isoformat(), f"{at.day} {at:%b %Y, %H:%M} UTC")


templates = Environment(
    # Each paper keeps its part of the replication page in its own folder.
    loader=ChoiceLoader([PackageLoader("app.templates", ""), PackageLoader("app.papers", "")]),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
templates.filters.update(percent=percent, duration=duration, moment=moment, counted=counted)
