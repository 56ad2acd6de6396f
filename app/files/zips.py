"""Writing a zip file whose members may come in pieces."""

import time
import zipfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

# A path within the zip, and its content in pieces.
Member = tuple[str, Iterable[bytes]]


# stream-zip was no faster and no shorter, and does not move to the 64-bit format by itself at 65,536 members.
def write_zip(target: Path | IO[bytes], members: Iterable[Member]) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for path, pieces in members:
            entry = zipfile.ZipInfo(path, time.gmtime()[:6])
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            # What comes as a stream may pass 2 GB, which must be known before its first byte.
            with archive.open(entry, "w", force_zip64=isinstance(pieces, Iterator)) as member:
                member.writelines(pieces)
