"""Trial files that are being looked at, and have not been imported.

A draft only saves the browser from sending the files again with each choice. It is in a temporary folder, and when it
is gone the page sends them again.
"""

import secrets
import threading
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from app.processes.scratch import scratch_folder

KEPT_FOR_S = 30 * 60
MAX_DRAFTS = 8


class _Draft(NamedTuple):
    path: Path
    cleanup: ExitStack


class Drafts:
    def __init__(self) -> None:
        self._drafts: dict[tuple[int, str], _Draft] = {}
        self._lock = threading.Lock()

    def add(self, account_id: int) -> tuple[str, Path]:
        """Give the draft's token, and the file to write it to."""
        token, cleanup = secrets.token_urlsafe(), ExitStack()
        draft = _Draft(cleanup.enter_context(scratch_folder()) / "draft", cleanup)
        expiry = threading.Timer(KEPT_FOR_S, self.discard, [account_id, token])
        expiry.daemon = True
        expiry.start()
        cleanup.callback(expiry.cancel)
        with self._lock:
            self._drafts[account_id, token] = draft
            oldest = list(self._drafts)[:-MAX_DRAFTS]
        for key in oldest:
            self.discard(*key)
        return token, draft.path

    def find(self, account_id: int, token: str) -> Path | None:
        with self._lock:
            draft = self._drafts.get((account_id, token))
        return draft.path if draft else None

    def discard(self, account_id: int, token: str) -> None:
        with self._lock:
            draft = self._drafts.pop((account_id, token), None)
        if draft:
            draft.cleanup.close()
