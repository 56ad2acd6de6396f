"""`eyetoeye user`: accounts and API tokens."""

import sys
from typing import Annotated

import typer

from app.cli.common import connect
lazy from app.accounts.passwords import account_name, add_account, find_account_id, hash_password, set_password
lazy from app.accounts.tokens import api_tokens, issue_token, revoke_token
lazy from app.store.tables.accounts import accounts

commands = typer.Typer(help="Manage accounts and API tokens.", no_args_is_help=True)

Name = Annotated[str, typer.Argument(help="The user name.")]


def _new_password_hash() -> str:
    # Never an option: it would show in the shell's history and the process list.
    if sys.stdin.isatty():
        return hash_password(typer.prompt("Password", hide_input=True, confirmation_prompt=True))
    return hash_password(sys.stdin.readline().rstrip("\r\n"))


@commands.command()
def add(name: Name) -> None:
    """Create an account. The password is asked for, or read from standard input."""
    name, password_hash = account_name(name), _new_password_hash()
    with connect(create=True)[1].write() as connection:
        add_account(connection, name, password_hash)
    print(f"Added {name}.")


@commands.command()
def password(name: Name) -> None:
    """Set a new password, and log the account out everywhere."""
    _, database = connect()
    with database.read() as connection:
        account_id = find_account_id(connection, name)
    password_hash = _new_password_hash()
    with database.write() as connection:
        set_password(connection, account_id, password_hash)
    print(f"Changed the password of {name}.")


@commands.command()
def remove(name: Name) -> None:
    """Delete an account and its tokens. Studies are not touched."""
    with connect()[1].write() as connection:
        connection.execute(accounts.delete().where(accounts.c.id == find_account_id(connection, name)))
    print(f"Removed {name}.")


@commands.command("list")
def list_accounts() -> None:
    """List the accounts, each with its API tokens."""
    with connect()[1].read() as connection:
        for account in connection.execute(accounts.select().order_by(accounts.c.name)).all():
            print(account.name)
            for each in api_tokens(connection, account.id):
                print(f"  token {each.id}: {each.label}{' (read only)' if each.read_only else ''}")


@commands.command()
def token(
    name: Name,
    label: Annotated[str, typer.Option(help="What the token is for.")] = "command line",
    read_only: Annotated[bool, typer.Option("--read-only", help="The token cannot change anything.")] = False,
) -> None:
    """Print a new API token. It is not shown again."""
    with connect()[1].write() as connection:
        secret = issue_token(connection, "api", find_account_id(connection, name), label, read_only=read_only)
    print(secret)


@commands.command()
def revoke(token_id: Annotated[int, typer.Argument(min=1, max=2**31 - 1, help="From `eyetoeye user list`.")]) -> None:
    """Revoke an API token."""
    with connect()[1].write() as connection:
        revoke_token(connection, token_id)
    print(f"Revoked token {token_id}.")
