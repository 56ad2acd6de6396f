"""The whole web application: which routes there are, and who may use them."""

from fastapi import Depends, FastAPI

from app.accounts import pages as account_pages
from app.api import reference
from app.api import routes as api
from app.audit import pages as audit_pages
from app.dashboard import images
from app.dashboard import routes as dashboard
from app.database.connection import Database
from app.exports import download_routes
from app.exports import pages as export_pages
from app.participants import pages as participant_pages
from app.replication import pages as replication_pages
from app.results import pages as result_pages
from app.settings import Settings
from app.svrt import pages as svrt_pages
from app.uploads import pages as upload_pages
from app.uploads.drafts import Drafts
from app.web.dependencies import require_full_access, require_login
from app.web.front import participants_app

# These hold no recruiter's id and no completion code, so a read-only token may see them.
DE_IDENTIFIED = (result_pages, replication_pages, svrt_pages, audit_pages, images, download_routes)
PRIVATE = (upload_pages, dashboard, participant_pages, export_pages, account_pages)


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = participants_app(settings, database)
    app.state.drafts = Drafts()
    app.include_router(account_pages.public_router, include_in_schema=False)
    app.include_router(reference.router, include_in_schema=False)
    app.include_router(api.router, dependencies=[Depends(require_login)])
    for pages in DE_IDENTIFIED:
        app.include_router(pages.router, dependencies=[Depends(require_login)], include_in_schema=False)
    for pages in PRIVATE:
        app.include_router(pages.router, dependencies=[Depends(require_full_access)], include_in_schema=False)
    return app
