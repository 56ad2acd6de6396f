"""Limits on how often one address may do something. Addresses are held in memory only, and never stored."""

import threading
import time
from collections import Counter

from fastapi import Request

from app.errors import TooManyError


# `limits` took four times as long, and counts refused events too, so that taking one back would free no place.
class Throttle:
    """It allows each address `limit` events in each window, in each web process."""

    def __init__(self, limit: int, window_s: float, what: str) -> None:
        self.limit, self.window_s, self.what = limit, window_s, what
        self._counts: Counter[str] = Counter()
        self._window_ends_s = 0.0
        self._lock = threading.Lock()

    def count(self, request: Request, change: int = 1) -> None:
        """Count one event, or refuse it. A `change` of -1 takes back one that turned out to be harmless."""
        address = request.client.host if request.client else ""
        with self._lock:
            now_s = time.monotonic()
            if now_s >= self._window_ends_s:
                self._counts.clear()
                self._window_ends_s = now_s + self.window_s
            if self._counts[address] + change > self.limit:
                wait_s = self._window_ends_s - now_s
                raise TooManyError(f"Too many {self.what} from your address. Try again in {wait_s:.0f} seconds.")
            self._counts[address] += change
