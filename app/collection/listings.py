"""The lists of participants that can be downloaded: one without recruiters' ids, and two with little else."""

from collections.abc import Sequence
from operator import attrgetter
from typing import Any

import polars as pl
import sqlalchemy as sa

from app.collection.monitor import list_people
from app.collection.payment.reconciliation import Reconciliation
from app.collection.payment.submissions import recruited
from app.files.csv_writing import as_csv
from app.studies.quality import Quality
from app.studies.study import Study

COPIED = ("outcome", "exclusion", "excluded_for", "cell", "consent_version", "consented_at", "ended_at")


def _csv(header: Sequence[str], rows: Sequence[Sequence[Any]]) -> bytes:
    frame = pl.DataFrame(rows, schema=header, orient="row", infer_schema_length=None)
    return b"".join(as_csv([frame]))


def participants_csv(connection: sa.Connection, study: Study) -> bytes:
    people = list_people(connection, study, "collected")[::-1]
    # A question can be taken out of the study after it has been answered.
    asked = [question.name for question in study.definition.questions]
    questions = list(dict.fromkeys([*asked, *(name for person in people for name in person.row.answers or ())]))
    header = ["observer", *COPIED, "training_blocks_to_criterion", *Quality._fields, "automation_signs"]
    rows = []
    for person in people:
        row, signs = person.row, "|".join(person.signs) or None
        answers = [(row.answers or {}).get(name) for name in questions]
        rows.append([row.name, *attrgetter(*COPIED)(row), row.passed_after, *person.quality, signs, *answers])
    return _csv([*header, *(f"answer_{name}" for name in questions)], rows)


def recruiter_ids_csv(connection: sa.Connection, study: Study) -> bytes:
    rows = [
        (row.name, row.recruiter_id, "|".join(row.submission_ids) or None, row.outcome, row.submission_status)
        for row in recruited(connection, study)
    ]
    return _csv(("observer", "recruiter_id", "submission_ids", "outcome", "submission_status"), rows)


def mismatches_csv(check: Reconciliation) -> bytes:
    rows = [
        (finding.title, each.recruiter_id, each.name, each.version and each.version.version, each.status, each.data)
        for finding, people in check.mismatches.items()
        for each in people
    ]
    return _csv(("finding", "recruiter_id", "observer", "study_version", "submission_status", "here"), rows)
