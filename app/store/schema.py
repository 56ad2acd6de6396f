"""What all tables share. The tables themselves are in `tables/`, one file a subject."""

from datetime import UTC, datetime

import sqlalchemy as sa

metadata = sa.MetaData(
    # Migrations on SQLite can only alter constraints that have names.
    naming_convention={
        "ix": "ix_%(table_name)s_%(column_0_N_name)s",
        "uq": "uq_%(table_name)s_%(column_0_N_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "pk": "pk_%(table_name)s",
    }
)

# The largest id that PostgreSQL's INTEGER holds. Ids from outside are checked against it.
MAX_ID = 2**31 - 1


def now() -> datetime:
    return datetime.now(UTC)


class Moment(sa.TypeDecorator[datetime]):
    """A time in UTC. SQLite forgets the zone, so it is put back on reading."""

    impl = sa.DateTime
    cache_ok = True

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def owned_by(name: str, target: str, *, nullable: bool = False, index: bool = False) -> sa.Column[int]:
    """Make a foreign key whose row is deleted with its owner."""
    return sa.Column(name, sa.Integer, sa.ForeignKey(target, ondelete="CASCADE"), nullable=nullable, index=index)
