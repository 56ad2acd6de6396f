"""`/healthz`: whether a participant's trial would be stored now."""

import threading
import time
from typing import Any

from fastapi import APIRouter, Request

from app.errors import UnavailableError
from app.store.connection import Database
from app.store.group_commit import GroupCommit
from app.store.tables.runs import workers

# Anyone may ask, so they must not be able to keep the disk busy.
WRITE_EVERY_S = 1

router = APIRouter()


class Health:
    def __init__(self, database: Database, intake: GroupCommit[Any, Any]) -> None:
        self._database, self._intake = database, intake
        self._checking = threading.Lock()
        self._good_until_s = 0.0

    def check(self) -> None:
        """A full disk can still be read, so this writes. It may even take one small write, so real trials count too."""
        if self._intake.is_failing:
            raise UnavailableError("Trials cannot be stored. The server's log has the reason.")
        with self._checking:
            if time.monotonic() >= self._good_until_s:
                with self._database.write() as connection:
                    connection.execute(workers.insert().values(id="healthz", host="", device="", heartbeat_s=0))
                    connection.execute(workers.delete().where(workers.c.id == "healthz"))
                self._good_until_s = time.monotonic() + WRITE_EVERY_S


@router.get("/healthz")
def health(request: Request) -> dict[str, str]:
    request.app.state.health.check()
    return {"status": "ok"}
