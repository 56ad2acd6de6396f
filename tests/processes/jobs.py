"""Jobs for helper processes, which must be able to import them."""

import os
import signal
import time

from app.processes.helpers import isolated


@isolated
def count_to(total, *, report):
    for done in range(total):
        report("Counting", done, total)
    return os.getpid()


@isolated
def fail(error):
    raise error


@isolated
def crash():
    os.kill(os.getpid(), signal.SIGKILL)


@isolated
def grow():
    held = b"x" * 400_000_000
    time.sleep(60)
    return len(held)


@isolated
def wait_for_removal(path):
    path.touch()
    while path.exists():
        time.sleep(0.01)
    return "done"
