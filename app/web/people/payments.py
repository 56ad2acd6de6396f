"""The dashboard's page about payment. It shows no person's id: those leave only in downloads, which are logged."""

from fastapi import APIRouter, Request, Response
from starlette.datastructures import UploadFile

from app.collection import listings
from app.collection.payment import ledger, payments, submissions
from app.collection.payment.reconciliation import reconcile
from app.collection.recruiters import PLATFORMS
from app.errors import NotFoundError
from app.studies.changes import log_change
from app.web.dependencies import CurrentStudy, Db, Login, PostedForm, RowId
from app.web.pages import attachment, redirect, render
from ml.errors import RefusedError

router = APIRouter(prefix="/studies/{ref}/payments")


@router.get("")
def payments_page(request: Request, study: CurrentStudy, database: Db) -> Response:
    with database.read() as connection:
        owed = payments.bonuses_owed(connection, study)
        return render(
            request,
            "people/payments.html",
            study=study,
            versions=submissions.versions_of(connection, study),
            platforms=PLATFORMS,
            lists=payments.by_destination(owed),
            unlistable=[each for each in owed if each.obstacle],
            uncredited=payments.credits_owed(connection, study),
            batches=ledger.batches(connection, study),
            check=reconcile(connection, study),
        )


@router.post("/batches")
def add_batches(study: CurrentStudy, database: Db, account: Login) -> Response:
    ledger.add_batches(database, study, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/batches/{batch_id}/list")
def download_batch(study: CurrentStudy, database: Db, account: Login, batch_id: RowId) -> Response:
    with database.write() as connection:
        listing = ledger.take_list(connection, study, batch_id, account.name)
    headers = attachment(f"{study.name}-bonuses-{batch_id}.{listing.suffix}")
    return Response(listing.text, headers=headers, media_type=listing.media_type)


@router.post("/batches/{batch_id}/paid")
def mark_paid(study: CurrentStudy, database: Db, account: Login, batch_id: RowId) -> Response:
    with database.write() as connection:
        ledger.mark_paid(connection, study, batch_id, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/batches/{batch_id}/cancel")
def cancel_batch(study: CurrentStudy, database: Db, account: Login, batch_id: RowId) -> Response:
    with database.write() as connection:
        ledger.cancel_batch(connection, study, batch_id, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/export", max_body_size=submissions.MAX_EXPORT_BYTES)
def upload_export(study: CurrentStudy, database: Db, account: Login, form: PostedForm) -> Response:
    upload = form.get("export")
    if not isinstance(upload, UploadFile) or not upload.filename:
        raise RefusedError("Choose the file that Prolific exported.")
    found = submissions.read_export(upload.file.read(), upload.filename)
    submissions.record_export(database, study, found, upload.filename, account.name)
    return redirect(f"{study.path}/payments")


@router.post("/export/mismatches")
def download_mismatches(study: CurrentStudy, database: Db, account: Login) -> Response:
    with database.read() as connection:
        if (check := reconcile(connection, study)) is None:
            raise NotFoundError("No export has been uploaded for this study.")
    with database.write() as connection:
        log_change(connection, study.id, account.name, "Recruiters' ids of the mismatches downloaded")
    headers = attachment(f"{study.name}-mismatches.csv")
    return Response(listings.mismatches_csv(check), headers=headers, media_type="text/csv")


@router.post("/export/forget")
def forget_export(study: CurrentStudy, database: Db, account: Login) -> Response:
    submissions.forget_export(database, study, account.name)
    return redirect(f"{study.path}/payments")
