"""The Data tab: downloads, and what has been imported."""

import sqlalchemy as sa
from fastapi import APIRouter, Request, Response

from app.imports.import_records import list_imports
from app.imports.imports import MAX_UPLOAD_BYTES
from app.reports.exports.downloads import FORMATS
from app.store.observers import IS_WHOLE
from app.store.tables.trials import observers, trials
from app.web.dependencies import CurrentStudy, Db
from app.web.pages import render

router = APIRouter()


@router.get("/studies/{ref}/data")
def data(request: Request, study: CurrentStudy, database: Db, imported: int | None = None) -> Response:
    own_trials = sa.select(sa.func.count()).where(trials.c.observer_id == observers.c.id).scalar_subquery()
    query = (
        sa.select(observers.c.source, sa.func.count().label("observers"), sa.func.sum(own_trials).label("trials"))
        .where(observers.c.study_id == study.id, observers.c.source != "preview", IS_WHOLE)
        .group_by(observers.c.source)
        .order_by(observers.c.source)
    )
    with database.read() as connection:
        sources, imports = connection.execute(query).all(), list_imports(connection, study)
    return render(
        request,
        "data/data.html",
        study=study,
        sources=sources,
        imports=imports,
        imported=imported,
        formats=FORMATS,
        max_trials_bytes=MAX_UPLOAD_BYTES,
    )
