import asyncio
from concurrent.futures import ThreadPoolExecutor

import pytest
import sqlalchemy as sa

from app.collection.courses import Courses
from app.collection.intake import take_deliveries
from app.collection.messages import Delivery
from app.errors import ConflictError, NotLoggedInError
from app.store.group_commit import GroupCommit
from app.store.tables.accounts import accounts
from tests.collection.play import play_over_http, stored_trials


def add_accounts(connection, names):
    connection.execute(accounts.insert(), [{"name": name, "password_hash": ""} for name in names])
    return [len(names)] * len(names)


@pytest.mark.parametrize(("names", "group_sizes"), [("abc", [3, 3, 3]), ("aab", [1, None, 1])])
def test_writes_share_a_commit_and_a_faulty_one_fails_alone(database, names, group_sizes):
    async def submit_together():
        return await asyncio.gather(*map(GroupCommit(database, add_accounts).submit, names), return_exceptions=True)

    # In a thread, because Playwright may be running an event loop in this one.
    with ThreadPoolExecutor() as pool:
        results = pool.submit(asyncio.run, submit_together()).result()
    assert [None if isinstance(each, sa.exc.IntegrityError) else each for each in results] == group_sizes
    with database.read() as connection:
        assert sorted(connection.scalars(sa.select(accounts.c.name))) == sorted(set(names))


def test_a_group_of_deliveries_is_taken_as_if_one_by_one(client, database, study):
    first, second = (play_over_http(client, database, study, trials=0) for _ in range(2))

    def sent(visitor, *positions, button=0, tab=None):
        return visitor.secret, Delivery(
            tab=tab or visitor.tab, trials=[visitor.trial(each, button) for each in positions]
        )

    group = [
        sent(first, 1),
        sent(second, 1, 3),
        sent(first, 1, 2, button=1),
        ("stranger", sent(first, 3)[1]),
        sent(first, 3, tab="other"),
        sent(second, 1),
    ]
    with database.write() as connection:
        results = take_deliveries(Courses(), connection, group)
    assert [results[0], results[2], results[5]] == [1, 2, 1]
    assert "out of order" in str(results[1])
    assert (type(results[3]), type(results[4])) == (NotLoggedInError, ConflictError)
    assert [row.response for row in stored_trials(database, "p001")] == ["1", "3"]
    assert len(stored_trials(database, "p002")) == 1
