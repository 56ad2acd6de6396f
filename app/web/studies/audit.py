"""The audit, for the panel on a study's overview."""

from fastapi import APIRouter, Request, Response

from app.reports.audit.service import audit_condition
from app.web.dependencies import CurrentStudy, Db
from app.web.pages import render
from ml.probes.cues import CUES

router = APIRouter()


@router.get("/studies/{ref}/audit")
def audit_of_one_condition(request: Request, database: Db, study: CurrentStudy, condition: str = "") -> Response:
    """Render one part of the panel, which asks for one condition after another and so can show its progress."""
    findings, said = audit_condition(database, study.definition.stimuli, condition or None)
    return render(request, "studies/audit.html", findings=findings, said=said, cues=CUES, condition=condition)
