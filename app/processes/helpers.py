"""Helper processes for heavy work. Each does one job at a time, so a job that crashes or grows too large fails alone.

A function that draws a chart, decodes images or holds a study's trials is marked `@isolated`. In the dashboard's
process, calling it sends its arguments to a helper and waits for the result. Anywhere else it is an ordinary function:
a command, a worker or a helper already is a process that nobody else depends on.
"""

import inspect
import logging
import threading
import traceback
from collections.abc import Callable
from contextlib import nullcontext, suppress
from functools import wraps
from importlib import import_module
from multiprocessing import Pipe
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NamedTuple

import psutil

from app.errors import WorkFailedError
from app.processes.children import start_child
from app.processes.progress import Report
from ml.errors import RefusedError

log = logging.getLogger("eyetoeye")

MAX_BUSY_HELPERS = 4
# A helper takes over a second to start, so a few are kept for the next job, unless the last one left them large.
MAX_IDLE_HELPERS = 2
MAX_IDLE_BYTES = 500_000_000
WATCH_EVERY_S = 0.05


class Job(NamedTuple):
    module: str
    function: str
    args: tuple[Any, ...]
    kwargs: dict[str, Any]
    reports: bool


class Outcome(NamedTuple):
    result: Any = None
    error: Exception | None = None


class Helper:
    """The parent's end of one helper process."""

    def __init__(self) -> None:
        self._pipe, their_end = Pipe()
        self.process = start_child(_do_jobs, their_end)
        their_end.close()

    def memory_bytes(self) -> int:
        with suppress(psutil.NoSuchProcess):
            return psutil.Process(self.process.pid).memory_info().rss
        return 0

    def do(self, job: Job, report: Report | None, memory_cap_mb: int) -> Outcome:
        """Run a job and watch its memory from here, because a limit inside the process would work on Linux alone."""
        try:
            self._pipe.send(job)
            while self.memory_bytes() <= memory_cap_mb * 1_000_000:
                if self._pipe.poll(WATCH_EVERY_S):
                    message = self._pipe.recv()
                    if isinstance(message, Outcome):
                        return message
                    if report:
                        report(*message)
        except EOFError, OSError:
            self.process.join()
            log.error("A helper ended with code %s during %s.", self.process.exitcode, job.function)
            raise WorkFailedError(
                "The process that did this work ended unexpectedly. Participants were not affected."
            ) from None
        raise WorkFailedError(
            f"This needs more than the {memory_cap_mb:,} MB of memory that one request may take, and was stopped. "
            "Participants were not affected. To allow more, raise EYETOEYE_REQUEST_MEMORY_MB on the server."
        )

    def end(self) -> None:
        self.process.kill()
        self.process.join()
        self._pipe.close()


class Helpers:
    def __init__(self, memory_cap_mb: int) -> None:
        self._memory_cap_mb = memory_cap_mb
        self._turns = threading.Semaphore(MAX_BUSY_HELPERS)
        # Jobs that report progress are the long ones. They leave a helper for pages.
        self._long_turns = threading.Semaphore(MAX_BUSY_HELPERS - 1)
        self._idle: list[Helper] = []
        self._idle_lock = threading.Lock()

    def do(self, job: Job, report: Report | None) -> Any:
        with self._long_turns if job.reports else nullcontext(), self._turns:
            helper = self._take()
            try:
                outcome = helper.do(job, report, self._memory_cap_mb)
            except BaseException:
                helper.end()
                raise
            self._put_back(helper)
        if outcome.error:
            raise outcome.error
        return outcome.result

    def _take(self) -> Helper:
        with self._idle_lock:
            while self._idle:
                if (helper := self._idle.pop()).process.is_alive():
                    return helper
        return Helper()

    def _put_back(self, helper: Helper) -> None:
        with self._idle_lock:
            if len(self._idle) < MAX_IDLE_HELPERS and helper.memory_bytes() < MAX_IDLE_BYTES:
                self._idle.append(helper)
                return
        helper.end()


# Child processes belong to a process, so this is not part of the application object.
_helpers: Helpers | None = None


def use_helpers(memory_cap_mb: int) -> None:
    """From now on, this process sends calls of `@isolated` functions to helpers."""
    global _helpers
    _helpers = Helpers(memory_cap_mb)


def isolated[**Arguments, Result](function: Callable[Arguments, Result]) -> Callable[Arguments, Result]:
    """Mark a top-level function. What goes in and out is pickled, and a keyword `report` is called back here."""

    @wraps(function)
    def call(*args: Arguments.args, **kwargs: Arguments.kwargs) -> Result:
        if _helpers is None:
            return function(*args, **kwargs)
        report: Any = kwargs.pop("report", None)
        job = Job(function.__module__, function.__name__, args, kwargs, reports=report is not None)
        result: Result = _helpers.do(job, report)
        return result

    return call


def _do_jobs(pipe: Connection) -> None:
    # If the whole machine runs out of memory, Linux is to kill a helper and not the server.
    with suppress(OSError):
        Path("/proc/self/oom_score_adj").write_text("1000")

    with suppress(EOFError):
        while True:
            pipe.send(_outcome(pipe.recv(), report=lambda *progress: pipe.send(progress)))


def _outcome(job: Job, report: Report) -> Outcome:
    try:
        # Without its decorators: a cache in front of it belongs to the caller's process.
        function = inspect.unwrap(getattr(import_module(job.module), job.function))
        return Outcome(function(*job.args, **job.kwargs, **{"report": report} if job.reports else {}))
    except Exception as error:
        if not isinstance(error, RefusedError):
            # A traceback is not pickled, and the server's log needs it.
            error.add_note(f"In a helper process:\n{traceback.format_exc()}")
        return Outcome(error=error)
