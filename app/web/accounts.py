"""The first account, logging in and out, and the account page."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response

from app.accounts import passwords, tokens
from app.errors import ForbiddenError
from app.store.connection import Database
from app.web.dependencies import LOGIN_COOKIE, Db, Login, RowId
from app.web.guard import is_local_path
from app.web.pages import public_url, redirect, render
from app.web.shown_once import redirect_showing, render_showing
from ml.errors import RefusedError

public_router = APIRouter()
router = APIRouter()

Text = Annotated[str, Form(max_length=2000)]
Next = Annotated[str, Query(alias="next")]


def _log_in(request: Request, database: Database, account_id: int, target: str) -> Response:
    with database.write() as connection:
        secret = tokens.issue_token(connection, "login", account_id)
    response = redirect(target if is_local_path(target) else "/")
    max_age_s = int(tokens.LIFETIMES["login"].total_seconds())
    secure = public_url(request).startswith("https:")
    response.set_cookie(LOGIN_COOKIE, secret, max_age_s, httponly=True, samesite="lax", secure=secure)
    return response


@public_router.get("/setup")
def setup_page(request: Request, database: Db, token: str = "") -> Response:
    with database.read() as connection:
        tokens.check_setup_token(connection, token)
    return render(request, "accounts/setup.html", name="", problem=None)


@public_router.post("/setup")
def set_up(request: Request, database: Db, name: Text, password: Text, token: str = "") -> Response:
    with database.read() as connection:
        tokens.check_setup_token(connection, token)
    try:
        password_hash = passwords.hash_password(password)
        with database.write() as connection:
            # Again, because someone may have used the link while the password was being hashed.
            tokens.check_setup_token(connection, token)
            account_id = passwords.add_account(connection, name, password_hash)
    except RefusedError as error:
        return render(request, "accounts/setup.html", status=422, name=name, problem=error)
    return _log_in(request, database, account_id, "/")


@public_router.get("/login")
def login_page(request: Request, database: Db) -> Response:
    with database.read() as connection:
        set_up = passwords.has_accounts(connection)
    return render(request, "accounts/login.html", name="", problem=None, set_up=set_up)


@public_router.post("/login")
def log_in(request: Request, database: Db, name: Text, password: Text, target: Next = "/") -> Response:
    try:
        # Counted before the check, or many guesses at once would all get through.
        request.app.state.failed_logins.count(request)
        account_id = passwords.check_password(database, name, password)
    except RefusedError as error:
        status = getattr(error, "status", 422)
        return render(request, "accounts/login.html", status=status, name=name, problem=error, set_up=True)
    request.app.state.failed_logins.count(request, -1)
    return _log_in(request, database, account_id, target)


@router.post("/logout")
def log_out(request: Request, database: Db) -> Response:
    with database.write() as connection:
        tokens.end_login(connection, request.cookies.get(LOGIN_COOKIE, ""))
    response = redirect("/login")
    response.delete_cookie(LOGIN_COOKIE)
    return response


@router.get("/account")
def account_page(request: Request, database: Db, account: Login) -> Response:
    with database.read() as connection:
        own = tokens.api_tokens(connection, account.id)
    return render_showing(request, "accounts/account.html", tokens=own)


@router.post("/account/tokens")
def add_token(
    request: Request,
    database: Db,
    account: Login,
    label: Annotated[str, Form(max_length=80, pattern=r"^\P{Cc}*$")],
    read_only: Annotated[bool, Form()] = False,
) -> Response:
    if "authorization" in request.headers:
        # Otherwise a leaked token would outlive its revocation.
        raise ForbiddenError("A token cannot make another token.")
    with database.write() as connection:
        secret = tokens.issue_token(connection, "api", account.id, label, read_only=read_only)
    return redirect_showing(request, "/account", token=secret)


@router.post("/account/tokens/{token_id}/revoke")
def revoke_token(database: Db, account: Login, token_id: RowId) -> Response:
    with database.write() as connection:
        tokens.revoke_token(connection, token_id, owner=account)
    return redirect("/account")
