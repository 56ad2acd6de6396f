"""Temporary folders for participants' data, which must not be left behind by a process that is killed."""

import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

# The read ends when we close the pipe, or when the operating system does because we have died.
_JANITOR = "import shutil, sys; sys.stdin.read(); shutil.rmtree(sys.argv[1], ignore_errors=True)"


@contextmanager
def scratch_folder(parent: Path | None = None) -> Iterator[Path]:
    """Make a private folder that is removed when the block ends, or when this process does, even by `kill -9`."""
    folder = Path(tempfile.mkdtemp(prefix="eyetoeye-partial-", dir=parent))
    command = [sys.executable, "-I", "-S", "-c", _JANITOR, str(folder)]
    try:
        # In a session of its own, the janitor is not reached by a signal to our whole process group.
        with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True):
            yield folder
    finally:
        shutil.rmtree(folder, ignore_errors=True)
