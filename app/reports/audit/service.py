"""Auditing a study's stimuli."""

import threading
from functools import lru_cache

from app.design.definition import Stimuli
from app.processes.helpers import isolated
from app.reports.audit.words import conclusion
from app.store.connection import Database
from app.studies.stimuli import open_stimuli
from ml.errors import RefusedError
from ml.probes.audit import Finding, audit
from ml.stimuli.catalogue import is_battery
from ml.stimuli.interface import StimulusSet

# One audit at a time, so that they cannot crowd out participants, and a second request finds the first one's answer.
_TURN = threading.Lock()


def learned_conditions(source: StimulusSet, chosen: tuple[str, ...] = ()) -> tuple[str, ...]:
    """Give the conditions in which a shortcut could be learned: each problem of a battery, or else that of training."""
    return (chosen or source.conditions) if is_battery(source.name) else source.conditions[:1]


def audit_condition(database: Database, section: Stimuli, condition: str | None) -> tuple[list[Finding], str]:
    """Give the findings and their conclusion. A set that cannot be audited has none, which stands in nobody's way."""
    try:
        with _TURN:
            findings = _audit(database, section, condition)
    except RefusedError as error:
        return [], f"Not audited. {error}"
    return findings, conclusion(findings)


# A section fixes its images, even uploaded ones, so an answer never goes stale.
@lru_cache(maxsize=512)
@isolated
def _audit(database: Database, section: Stimuli, condition: str | None) -> list[Finding]:
    return audit(open_stimuli(database, section), condition, section.categories)
