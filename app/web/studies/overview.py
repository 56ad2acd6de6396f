"""The dashboard's pages about studies and their stimuli."""

from collections import Counter, defaultdict
from typing import Annotated

import sqlalchemy as sa
from fastapi import APIRouter, Form, Request, Response

from app.collection.monitor import stage_counts
from app.runs.queue import study_runs
from app.store.tables.runs import runs
from app.store.tables.studies import stimuli, studies, study_changes
from app.store.tables.trials import observers
from app.studies.changes import is_frozen, set_status
from app.studies.stimuli import stored_stimuli
from app.studies.study import IS_LATEST, Status
from app.web.access import studies_for
from app.web.dependencies import CurrentStudy, Db, Login
from app.web.pages import public_url, redirect, render

router = APIRouter()

# Of each category in each condition. More are shown one condition at a time.
GALLERY_ROW = 10


@router.get("/")
def studies_page(request: Request, database: Db, account: Login) -> Response:
    listed = studies_for(database, account, IS_LATEST)[::-1]
    with database.read() as connection:
        usable = sa.select(observers.c.study_id).where(observers.c.group == "humans", observers.c.exclusion.is_(None))
        people = Counter(connection.scalars(usable))
        done = Counter(connection.scalars(sa.select(runs.c.study_id).where(runs.c.status == "done")))
        firsts = sa.select(sa.func.min(stimuli.c.id)).group_by(stimuli.c.study_id, stimuli.c.category)
        examples = defaultdict(list)
        for row in connection.execute(stimuli.select().where(stimuli.c.id.in_(firsts)).order_by(stimuli.c.id)):
            examples[row.study_id].append(row.hash)
    return render(request, "studies/studies.html", studies=listed, people=people, done=done, examples=examples)


@router.get("/studies/{ref}")
def overview_page(request: Request, database: Db, account: Login, study: CurrentStudy) -> Response:
    versions = studies_for(database, account, studies.c.name == study.name)
    changes = study_changes.select().where(study_changes.c.study_id == study.id).order_by(study_changes.c.id.desc())
    with database.read() as connection:
        return render(
            request,
            "studies/overview.html",
            study=study,
            base_url=public_url(request),
            stages=stage_counts(connection, study),
            runs=Counter(run.status for run in study_runs(connection, study.id)),
            images=Counter(each.phase for each in stored_stimuli(connection, study.id)),
            frozen=is_frozen(connection, study),
            versions=versions,
            changes=connection.execute(changes.limit(200)).all(),
        )


@router.post("/studies/{ref}/status")
def change_status(database: Db, account: Login, study: CurrentStudy, status: Annotated[Status, Form()]) -> Response:
    with database.write() as connection:
        set_status(connection, study, status, by=account.name)
    return redirect(study.path)


@router.get("/studies/{ref}/stimuli")
def stimuli_page(
    request: Request, database: Db, study: CurrentStudy, phase: str | None = None, condition: str | None = None
) -> Response:
    sections: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    with database.read() as connection:
        for each in stored_stimuli(connection, study.id):
            if phase is None or (each.phase, each.condition) == (phase, condition):
                sections[each.phase, each.condition][each.category].append(each.hash)
    return render(request, "studies/stimuli.html", study=study, sections=sections, limit=None if phase else GALLERY_ROW)
