"""The worker as an operating-system process. Nothing here loads torch."""

import os
import signal
import subprocess
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

from app.processes.children import give_way
from ml.allocator import keep_freed_memory

RESTART_DELAY_S = 3


@contextmanager
def local_worker() -> Iterator[None]:
    """Keep one worker running for as long as the block lasts, restarting it if it is killed."""
    stopping = threading.Event()
    # The worker reads this pipe and ends when it closes, which happens even if this process is killed.
    watched, held = os.pipe()
    # -P keeps a folder called `app` in the working directory from being imported in place of ours.
    command = [sys.executable, "-P", "-m", "app", "worker", "--attached"]

    def keep_running() -> None:
        while not stopping.is_set():
            # A group of its own keeps Ctrl+C from it. Not a session: Linux compares priorities only within one.
            subprocess.run(command, stdin=watched, process_group=0, check=False)
            stopping.wait(RESTART_DELAY_S)

    supervisor = threading.Thread(target=keep_running, daemon=True)
    supervisor.start()
    try:
        yield
    finally:
        stopping.set()
        os.close(held)
        supervisor.join()
        os.close(watched)


def prepare_process(*, attached: bool) -> None:
    """Call before any thread is started: on Linux, a thread takes its priority from the one that starts it."""
    keep_freed_memory()
    # Participants' requests come first, and then the dashboard's.
    give_way(10)
    if attached:
        threading.Thread(target=_end_with_input, daemon=True).start()


def _end_with_input() -> None:
    os.read(sys.stdin.fileno(), 1)
    os.kill(os.getpid(), signal.SIGTERM)
