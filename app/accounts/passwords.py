"""Accounts and their passwords. Hashing is slow on purpose, so it never happens inside a write transaction."""

import re
import threading
from functools import cache

import sqlalchemy as sa
from argon2 import PasswordHasher
from argon2.exceptions import VerificationError

from app.errors import ConflictError, NotFoundError, NotLoggedInError
from app.store.connection import Database, insert_new
from app.store.tables.accounts import accounts, tokens
from ml.errors import RefusedError

MIN_PASSWORD_LENGTH = 10
MAX_PASSWORD_LENGTH = 1000
NAME_PATTERN = re.compile(r"[\w.@+-]{1,80}")

_hasher = PasswordHasher()
# Each hash takes 64 MB, so a burst of logins waits its turn.
_hashing = threading.Semaphore(2)


def hash_password(password: str) -> str:
    if not MIN_PASSWORD_LENGTH <= len(password) <= MAX_PASSWORD_LENGTH:
        raise RefusedError(f"A password needs {MIN_PASSWORD_LENGTH} to {MAX_PASSWORD_LENGTH:,} characters.")
    with _hashing:
        return _hasher.hash(password)


def account_name(typed: str) -> str:
    name = typed.strip().casefold()
    if not NAME_PATTERN.fullmatch(name):
        raise RefusedError("A user name has up to 80 letters, digits and . _ @ + -, with no spaces.")
    return name


def add_account(connection: sa.Connection, name: str, password_hash: str) -> int:
    row = insert_new(connection, accounts).values(name=account_name(name), password_hash=password_hash)
    account_id: int | None = connection.scalar(row.returning(accounts.c.id))
    if account_id is None:
        raise ConflictError(f"There is already a user called {name!r}.")
    # The set-up link is for the first account only, however that was made.
    connection.execute(tokens.delete().where(tokens.c.purpose == "setup"))
    return account_id


def find_account_id(connection: sa.Connection, name: str) -> int:
    account_id: int | None = connection.scalar(sa.select(accounts.c.id).where(accounts.c.name == account_name(name)))
    if account_id is None:
        raise NotFoundError(f"There is no user called {name!r}.")
    return account_id


def has_accounts(connection: sa.Connection) -> bool:
    return connection.scalar(sa.select(accounts.c.id).limit(1)) is not None


def set_password(connection: sa.Connection, account_id: int, password_hash: str) -> None:
    """Change a password and log the account out everywhere, in case the old one was known."""
    connection.execute(accounts.update().where(accounts.c.id == account_id).values(password_hash=password_hash))
    connection.execute(tokens.delete().where(tokens.c.account_id == account_id, tokens.c.purpose == "login"))


@cache
def _decoy_hash() -> str:
    return _hasher.hash("")


def check_password(database: Database, name: str, password: str) -> int:
    with database.read() as connection:
        account = connection.execute(sa.select(accounts).where(accounts.c.name == account_name(name))).first()
    refusal = NotLoggedInError("That user name and password do not match.")
    try:
        with _hashing:
            # An unknown name takes as long as a wrong password.
            _hasher.verify(account.password_hash if account else _decoy_hash(), password)
    except VerificationError:
        raise refusal from None
    if account is None:
        raise refusal
    return int(account.id)
