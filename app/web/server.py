"""The whole web application: which routes there are, and who may use them."""

from fastapi import Depends, FastAPI

from app.imports.drafts import Drafts
from app.settings import Settings
from app.store.connection import Database
from app.web import accounts, papers, runs
from app.web.api import reference
from app.web.api import routes as api
from app.web.data import downloads, imports
from app.web.data import pages as data
from app.web.dependencies import require_full_access, require_login
from app.web.front import participants_app
from app.web.people import monitor, payments
from app.web.results import pages as results
from app.web.results import representations
from app.web.studies import audit, edit, images, new, overview, pictures
from app.web.throttle import Throttle

# These hold no recruiter's id and no completion code, so a read-only token may see them.
DE_IDENTIFIED = (results, representations, papers, audit, images, downloads)
# Routes are tried in order, so /studies/new comes before /studies/{ref}.
PRIVATE = (new, edit, imports, runs, pictures, overview, payments, monitor, data, accounts)


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = participants_app(settings, database)
    app.state.drafts = Drafts()
    app.state.failed_logins = Throttle(20, window_s=300, what="failed logins")
    app.include_router(accounts.public_router, include_in_schema=False)
    app.include_router(reference.router, include_in_schema=False)
    app.include_router(api.router, dependencies=[Depends(require_login)])
    for pages in DE_IDENTIFIED:
        app.include_router(pages.router, dependencies=[Depends(require_login)], include_in_schema=False)
    for pages in PRIVATE:
        app.include_router(pages.router, dependencies=[Depends(require_full_access)], include_in_schema=False)
    return app
