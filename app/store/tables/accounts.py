import sqlalchemy as sa

from app.store.schema import Moment, metadata, now, owned_by

accounts = sa.Table(
    "accounts",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("name", sa.Text, nullable=False, unique=True),
    sa.Column("password_hash", sa.Text, nullable=False),
    sa.Column("created_at", Moment, nullable=False, default=now),
)

# Only hashes are kept, so a copy of the database lets nobody in.
tokens = sa.Table(
    "tokens",
    metadata,
    sa.Column("id", sa.Integer, primary_key=True),
    sa.Column("hash", sa.Text, nullable=False, unique=True),
    # "login", "api", or "setup" for the link that creates the first account.
    sa.Column("purpose", sa.Text, nullable=False),
    owned_by("account_id", "accounts.id", nullable=True, index=True),
    sa.Column("label", sa.Text),
    sa.Column("read_only", sa.Boolean, nullable=False, default=False),
    sa.Column("created_at", Moment, nullable=False, default=now),
    sa.Column("expires_at", Moment),
    sqlite_autoincrement=True,
)
