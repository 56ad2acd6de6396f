"""The front process, which owns the public port. It serves participants, and hands all else to the dashboard's process.

Python runs one thread at a time, so even a page that is merely slow to render would hold up every acknowledgement.
"""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.middleware.gzip import GZipMiddleware
from starlette.types import ASGIApp, Receive, Scope, Send

from app.collection import sona
from app.collection.courses import Courses
from app.collection.intake import take_deliveries
from app.settings import Settings
from app.store.connection import Database
from app.store.group_commit import GroupCommit
from app.web import health
from app.web.failures import handle_failures
from app.web.forwarding import forward
from app.web.guard import Guard
from app.web.participant import routes as participant_routes
from app.web.participant import trial_routes
from app.web.static import static_file
from app.web.throttle import Throttle

log = logging.getLogger("eyetoeye")

# Routes that take uploads raise this for themselves.
MAX_BODY_BYTES = 1_000_000
# A lecture hall can sit behind one address.
MAX_ARRIVALS_PER_MINUTE = 600
OWN_PATHS = ("/p/", "/s/", "/static/", "/healthz")


@asynccontextmanager
async def _retrying_credits(app: FastAPI) -> AsyncIterator[None]:
    """Keep trying for the credits that SONA still owes, for as long as the application runs."""

    async def keep_trying() -> None:
        while True:
            await asyncio.sleep(sona.FIRST_RETRY.total_seconds())
            try:
                await asyncio.to_thread(sona.grant_owed_credits, app.state.database, app.state.settings)
            except Exception:
                log.exception("SONA's credits could not be checked, and will be again in a minute")

    task = asyncio.create_task(keep_trying())
    try:
        yield
    finally:
        task.cancel()


def participants_app(settings: Settings, database: Database) -> FastAPI:
    """Build the application that serves all that a participant's browser asks for. None of it needs a login."""
    app = FastAPI(
        title="eyetoeye",
        version=version("eyetoeye"),
        summary="Studies, observers, trials, runs and estimates.",
        docs_url=None,
        redoc_url=None,
        lifespan=_retrying_credits,
        max_body_size=MAX_BODY_BYTES,
    )
    app.state.settings = settings
    app.state.database = database
    app.state.courses = Courses()
    app.state.intake = GroupCommit(database, partial(take_deliveries, app.state.courses))
    app.state.health = health.Health(database, app.state.intake)
    app.state.arrivals = Throttle(MAX_ARRIVALS_PER_MINUTE, window_s=60, what="arrivals")
    app.add_middleware(GZipMiddleware, compresslevel=3)
    app.add_middleware(Guard)
    handle_failures(app)

    # Routes are tried in order, and the first ones take the most requests.
    app.add_route("/static/{name:path}", static_file, include_in_schema=False)
    for routes in (trial_routes, participant_routes, health):
        app.include_router(routes.router, include_in_schema=False)
    return app


def front_app(settings: Settings, database: Database, dashboard_port: int) -> ASGIApp:
    own = participants_app(settings, database)

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "http" and not scope["path"].startswith(OWN_PATHS):
            await forward(dashboard_port, scope, receive, send)
        else:
            await own(scope, receive, send)

    return app
