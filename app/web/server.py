"""The web application: which routes there are, and which of them need no login."""

from importlib.metadata import version

import sqlalchemy as sa
from fastapi import Depends, FastAPI
from fastapi.middleware.gzip import GZipMiddleware

from app.accounts import pages as account_pages
from app.api import reference
from app.api import routes as api
from app.audit import pages as audit_pages
from app.dashboard import routes as dashboard
from app.database.connection import Database
from app.database.group_commit import GroupCommit
from app.exports import pages as export_pages
from app.participants import pages as participant_pages
from app.participants import routes as participant_routes
from app.participants import trial_routes
from app.participants.intake import take_deliveries
from app.replication import pages as replication_pages
from app.results import pages as result_pages
from app.settings import Settings
from app.svrt import pages as svrt_pages
from app.uploads import pages as upload_pages
from app.web.dependencies import Db, require_login
from app.web.failures import handle_failures
from app.web.guard import Guard
from app.web.static import static_file

# Routes that take uploads raise this for themselves.
MAX_BODY_BYTES = 1_000_000


def create_app(settings: Settings, database: Database) -> FastAPI:
    app = FastAPI(
        title="eyetoeye",
        version=version("eyetoeye"),
        summary="Studies, observers, trials, runs and estimates.",
        docs_url=None,
        redoc_url=None,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.settings = settings
    app.state.database = database
    app.state.intake = GroupCommit(database, take_deliveries)
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(Guard)
    handle_failures(app)

    # First, because routes are tried in order and these take the most requests.
    app.add_route("/static/{name:path}", static_file, include_in_schema=False)
    app.include_router(trial_routes.router, include_in_schema=False)
    app.include_router(participant_routes.router, include_in_schema=False)
    app.include_router(account_pages.public_router, include_in_schema=False)
    app.include_router(reference.router, include_in_schema=False)

    @app.get("/healthz", include_in_schema=False)
    def health(database: Db) -> dict[str, str]:
        with database.read() as connection:
            connection.execute(sa.select(1))
        return {"status": "ok"}

    login = [Depends(require_login)]
    app.include_router(api.router, dependencies=login)
    for pages in (
        upload_pages,
        dashboard,
        audit_pages,
        participant_pages,
        result_pages,
        replication_pages,
        svrt_pages,
        export_pages,
        account_pages,
    ):
        app.include_router(pages.router, dependencies=login, include_in_schema=False)
    return app
