"""What a route can ask for in its signature."""

import re
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import Depends, Path, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer
from starlette.datastructures import FormData

from app.accounts.tokens import Account, Purpose, account_of
from app.collection.messages import SECRET_HEADER
from app.errors import ForbiddenError, NotLoggedInError
from app.settings import Settings
from app.store.connection import Database
from app.store.schema import MAX_ID
from app.studies.study import Study
from app.web.access import study_for
from app.web.guard import SAFE_METHODS

LOGIN_COOKIE = "eyetoeye_login"
MAX_POSTED_FILES = 1000
SECRET_SHAPE = re.compile(r"[A-Za-z0-9_-]{32,64}")

RowId = Annotated[int, Path(ge=1, le=MAX_ID)]


# These two are async so that they cost no trip to a thread.
async def _database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


async def _settings(request: Request) -> Settings:
    settings: Settings = request.app.state.settings
    return settings


Db = Annotated[Database, Depends(_database)]
Config = Annotated[Settings, Depends(_settings)]
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def _account(database: Database, purpose: Purpose, secret: str) -> Account | None:
    with database.read() as connection:
        return account_of(connection, purpose, secret)


async def optional_login(request: Request, database: Db, bearer: _Bearer) -> Account | None:
    secret = bearer.credentials if bearer else request.cookies.get(LOGIN_COOKIE)
    account = await run_in_threadpool(_account, database, "api" if bearer else "login", secret) if secret else None
    request.state.account = account
    return account


MaybeLogin = Annotated[Account | None, Depends(optional_login)]


async def require_login(request: Request, account: MaybeLogin) -> Account:
    if account is None:
        raise NotLoggedInError("Log in, or send an API token as `Authorization: Bearer TOKEN`.")
    if account.read_only and request.method not in SAFE_METHODS:
        raise ForbiddenError("This token is read-only.")
    return account


Login = Annotated[Account, Depends(require_login)]


async def require_full_access(account: Login) -> None:
    """Keep read-only tokens from pages that can hold a recruiter's id or a completion code."""
    if account.read_only:
        raise ForbiddenError("A read-only token opens the API, the results and the exports, but not this page.")


def _study(ref: str, database: Db, account: Login) -> Study:
    return study_for(database, account, ref)


# For routes under /studies/{ref}.
CurrentStudy = Annotated[Study, Depends(_study)]


async def _form(request: Request, _: Login) -> AsyncIterator[FormData]:
    async with request.form(max_files=MAX_POSTED_FILES) as form:
        yield form


# FastAPI reads declared form fields before any dependency, so a stranger could fill the disk through a route that
# takes large uploads. This reads the body only after the login has been checked.
PostedForm = Annotated[FormData, Depends(_form)]


async def sent_secret(request: Request) -> str:
    """Read the secret that a participant's browser made. It stands for them, so they need no login."""
    secret = request.headers.get(SECRET_HEADER, "")
    if not SECRET_SHAPE.fullmatch(secret):
        raise NotLoggedInError(f"The {SECRET_HEADER} header should hold the participant's secret.")
    return secret


Secret = Annotated[str, Depends(sent_secret)]
