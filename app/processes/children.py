"""Child processes that are started again when they die, and that never outlive their parent."""

import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

RESTART_DELAY_S = 0.5
# Longer than a server takes to finish the requests that it has in hand.
STOP_TIMEOUT_S = 8


def start_child(target: Callable[..., object], *args: Any) -> BaseProcess:
    # A fresh interpreter: a fork would inherit our database connections and other threads' locks.
    child = multiprocessing.get_context("spawn").Process(target=_run_as_child, args=(target, args))
    child.start()
    return child


def _run_as_child(target: Callable[..., object], args: tuple[Any, ...]) -> None:
    # Ctrl+C reaches every process of the terminal. The parent then stops its children in order.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    target(*args)
    # Whatever was still under way was a request that nobody waits for any more.
    os._exit(0)


def _end_with_parent() -> None:
    """Exit when the parent does. This waits on a pipe that the system closes, so it works after `kill -9` too."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)


@contextmanager
def kept_running(target: Callable[..., object], *args: Any, needed_when_readable: Any = None) -> Iterator[None]:
    """Run `target` in a child for as long as the block lasts.

    With a listening socket as `needed_when_readable`, the child is started only once somebody connects to it.
    """
    stopped, stop = multiprocessing.Pipe(duplex=False)

    def supervise() -> None:
        while True:
            if needed_when_readable and stopped in wait([stopped, needed_when_readable]):
                return
            child = start_child(target, *args)
            if stopped in wait([stopped, child.sentinel]):
                child.terminate()
                child.join(STOP_TIMEOUT_S)
                child.kill()
                return
            child.join()
            if stopped.poll(RESTART_DELAY_S):
                return

    supervisor = threading.Thread(target=supervise, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stop.send("stop")
        supervisor.join()


def give_way(niceness: int) -> None:
    """Lower this process's priority. Call it early: on Linux, a thread inherits the priority of its starter."""
    if sys.platform != "win32":
        os.nice(niceness)
