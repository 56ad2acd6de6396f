"""Reusing a training step's memory for the next. This needs no torch.

glibc hands each large block back to the kernel as soon as it is freed, and the kernel then zeroes fresh pages for the
same tensors at the next step. That took a third of VGG-16's time.
"""

import ctypes
import platform

# From malloc.h.
M_TRIM_THRESHOLD, M_MMAP_MAX, M_ARENA_MAX = -1, -4, -8

_glibc = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None


def keep_freed_memory() -> None:
    """For the whole process. Best called before any thread starts, since a thread's own arena has no large blocks."""
    if _glibc:
        for option, value in ((M_MMAP_MAX, 0), (M_TRIM_THRESHOLD, -1), (M_ARENA_MAX, 1)):
            _glibc.mallopt(option, value)


def return_freed_memory() -> None:
    if _glibc:
        _glibc.malloc_trim(0)
