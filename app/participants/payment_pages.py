"""The dashboard's page about payment."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from app.participants import payments, submissions
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import attachment, redirect, render
from ml.errors import RefusedError

router = APIRouter(prefix="/payments")


@router.get("")
def payments_page(request: Request, study: CurrentStudy, database: Db) -> Response:
    with database.read() as connection:
        return render(
            request,
            "participants/payments.html",
            study=study,
            owed=payments.bonuses_owed(connection, study),
            batches=payments.batches(connection, study),
            check=submissions.reconcile(connection, study),
        )


@router.post("/batches")
def add_batch(study: CurrentStudy, database: Db, account: Login) -> Response:
    with database.write() as connection:
        payments.add_batch(connection, study, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/batches/{batch_id}/list")
def download_batch(study: CurrentStudy, database: Db, batch_id: RowId) -> Response:
    with database.read() as connection:
        listing = payments.bonus_list(connection, study, batch_id)
    return Response(listing, headers=attachment(f"{study.name}-bonuses-{batch_id}.txt"), media_type="text/plain")


@router.post("/batches/{batch_id}/paid")
def mark_paid(study: CurrentStudy, database: Db, account: Login, batch_id: RowId) -> Response:
    with database.write() as connection:
        payments.mark_paid(connection, study, batch_id, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/batches/{batch_id}/cancel")
def cancel_batch(study: CurrentStudy, database: Db, account: Login, batch_id: RowId) -> Response:
    with database.write() as connection:
        payments.cancel_batch(connection, study, batch_id, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/export", max_body_size=submissions.MAX_EXPORT_BYTES)
def upload_export(study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    upload = form.get("export")
    if not isinstance(upload, UploadFile) or not upload.filename:
        raise RefusedError("Choose the file that Prolific exported.")
    found = submissions.read_export(upload.file.read(), upload.filename)
    with database.write() as connection:
        submissions.record_export(connection, study, found, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/export/forget")
def forget_export(study: CurrentStudy, database: Db, account: Login) -> Response:
    with database.write() as connection:
        submissions.forget_export(connection, study, account.name)
    return redirect(f"{study.path}/payments")
