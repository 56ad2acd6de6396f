"""Running out of memory ends one run with a reason, not the whole process."""

import errno
import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import torch

from ml.errors import RefusedError

# Only CUDA has an exception class for this. The other allocators say it in words.
PHRASES = (
    "out of memory",
    "not enough memory",
    "can't allocate memory",
    "bad_alloc",
    os.strerror(errno.ENOMEM).lower(),
)
CONTAINER = Path("/sys/fs/cgroup")


@contextmanager
def explaining_memory_errors() -> Iterator[None]:
    try:
        with _no_more_than_is_free():
            yield
    except (MemoryError, RuntimeError) as error:
        if isinstance(error, MemoryError | torch.OutOfMemoryError) or any(p in str(error).lower() for p in PHRASES):
            raise RefusedError(
                "The device ran out of memory. Use a smaller batch size, a smaller network or the read-out mode."
            ) from error
        raise


@contextmanager
def _no_more_than_is_free() -> Iterator[None]:
    """Linux grants memory that it does not have, and later kills the process. Under a limit it refuses instead.

    CUDA reserves far more address space than it uses, so there the limit would refuse runs that fit.
    """
    if sys.platform != "linux" or torch.cuda.is_available():
        yield
        return
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    limit = 1024 * _figure(Path("/proc/self/status"), "VmData") + free_bytes()
    resource.setrlimit(resource.RLIMIT_DATA, (limit if soft == resource.RLIM_INFINITY else min(limit, soft), hard))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft, hard))


def free_bytes() -> int:
    """Return what Linux could still give this process, within its container's limit if it has one."""
    free = 1024 * sum(_figure(Path("/proc/meminfo"), name) for name in ("MemAvailable", "SwapFree"))
    if (CONTAINER / "memory.max").exists() and (allowed := (CONTAINER / "memory.max").read_text().strip()).isdigit():
        return min(free, int(allowed) - _figure(CONTAINER / "memory.stat", "anon"))
    return free


def _figure(table: Path, name: str) -> int:
    return int(re.findall(rf"^{name}:?\s+(\d+)", table.read_text(), re.MULTILINE)[0])
