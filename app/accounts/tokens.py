"""Logins, API tokens and the set-up link: random secrets, stored as hashes."""

import hashlib
import secrets
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal, NamedTuple

import sqlalchemy as sa

from app.accounts.passwords import has_accounts
from app.errors import ForbiddenError, NotFoundError
from app.store.rows import first_row, read_rows, select_fields
from app.store.schema import now
from app.store.tables.accounts import accounts, tokens

Purpose = Literal["login", "api", "setup"]
LIFETIMES: dict[Purpose, timedelta] = {"login": timedelta(days=14), "setup": timedelta(days=1)}


class Account(NamedTuple):
    id: int
    name: str
    read_only: bool


def new_secret() -> str:
    return secrets.token_urlsafe(32)


def secret_hash(secret: str) -> str:
    # 256 random bits cannot be guessed, so a fast hash is enough.
    return hashlib.sha256(secret.encode()).hexdigest()


def issue_token(
    connection: sa.Connection, purpose: Purpose, account_id: int | None, label: str = "", *, read_only: bool = False
) -> str:
    secret = new_secret()
    expires_at = now() + LIFETIMES[purpose] if purpose in LIFETIMES else None
    connection.execute(tokens.delete().where(tokens.c.expires_at < now()))
    connection.execute(
        tokens.insert().values(
            hash=secret_hash(secret),
            purpose=purpose,
            account_id=account_id,
            label=label,
            read_only=read_only,
            expires_at=expires_at,
        )
    )
    return secret


def _valid(purpose: Purpose, secret: str) -> sa.ColumnElement[bool]:
    unexpired = tokens.c.expires_at.is_(None) | (tokens.c.expires_at > now())
    return sa.and_(tokens.c.hash == secret_hash(secret), tokens.c.purpose == purpose, unexpired)


def account_of(connection: sa.Connection, purpose: Purpose, secret: str) -> Account | None:
    query = sa.select(accounts.c.id, accounts.c.name, tokens.c.read_only).join(tokens).where(_valid(purpose, secret))
    return first_row(Account, connection.execute(query))


def end_login(connection: sa.Connection, secret: str) -> None:
    connection.execute(tokens.delete().where(_valid("login", secret)))


def setup_path(connection: sa.Connection) -> str | None:
    """Make a link that creates the first account, if there is no account yet."""
    return None if has_accounts(connection) else f"/setup?token={issue_token(connection, 'setup', None)}"


def check_setup_token(connection: sa.Connection, secret: str) -> None:
    if connection.scalar(sa.select(tokens.c.id).where(_valid("setup", secret))) is None:
        raise ForbiddenError(
            "This set-up link has been used or has expired. Log in, or restart the server for a new link."
        )


@dataclass
class ApiToken:
    id: int
    label: str
    read_only: bool
    created_at: datetime


def api_tokens(connection: sa.Connection, account_id: int) -> list[ApiToken]:
    query = select_fields(ApiToken, tokens).where(tokens.c.purpose == "api", tokens.c.account_id == account_id)
    return read_rows(ApiToken, connection.execute(query.order_by(tokens.c.id)))


def revoke_token(connection: sa.Connection, token_id: int, *, owner: Account | None = None) -> None:
    """Delete an API token. With an `owner`, it must be one of theirs."""
    is_theirs = tokens.c.account_id == owner.id if owner else sa.true()
    delete = tokens.delete().where(tokens.c.id == token_id, tokens.c.purpose == "api", is_theirs)
    if not connection.execute(delete).rowcount:
        raise NotFoundError(f"There is no API token {token_id}.")
