"""A zip file written as a stream."""

import io
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

# A path within the zip, and its content in pieces.
Member = tuple[str, Iterable[bytes]]


class _Pipe(io.RawIOBase):
    """It cannot seek, so zipfile puts each member's size after the member, and never goes back."""

    def __init__(self) -> None:
        self.waiting = bytearray()

    def write(self, data: "ReadableBuffer") -> int:
        self.waiting += data
        return memoryview(data).nbytes

    def take(self) -> bytes:
        taken, self.waiting = bytes(self.waiting), bytearray()
        return taken


def zip_chunks(members: Iterable[Member]) -> Iterator[bytes]:
    pipe = _Pipe()
    with zipfile.ZipFile(pipe, "w") as archive:
        for path, pieces in members:
            entry = zipfile.ZipInfo(path, time.gmtime()[:6])
            entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o644 << 16
            # What comes as a stream may pass 2 GB, which must be known before its first byte.
            with archive.open(entry, "w", force_zip64=isinstance(pieces, Iterator)) as member:
                for piece in pieces:
                    member.write(piece)
                    yield pipe.take()
    yield pipe.take()
