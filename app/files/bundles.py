"""The files in a folder or a zip, without the clutter, and within limits. Nothing is ever unpacked to disk."""

import io
import os
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

from ml.errors import RefusedError

MAX_ZIP_BYTES = 2_000_000_000
MAX_UNPACKED_BYTES = 10_000_000_000
MAX_FILE_BYTES = 100_000_000
MAX_FILES = 100_000
# Python holds a zip's whole directory in memory before its entries can be counted.
MAX_DIRECTORY_BYTES = 32_000_000

_CLUTTER = ("__macosx", "thumbs.db", "desktop.ini", "@eadir")
_TOO_MANY = f"There are more than the limit of {MAX_FILES:,} files."


class Member(NamedTuple):
    size_bytes: int
    open: Callable[[], IO[bytes]]


# By path, with forward slashes.
Bundle = dict[str, Member]


def plain_path(path: str) -> str:
    """Spell a path one way, whether it has Windows' backslashes or macOS's accents."""
    parts = unicodedata.normalize("NFC", path).replace("\\", "/").split("/")
    return "/".join(part for part in parts if part not in ("", "."))


def read_member(bundle: Bundle, path: str) -> bytes:
    if bundle[path].size_bytes > MAX_FILE_BYTES:
        raise RefusedError(f"{path} is larger than the limit of {MAX_FILE_BYTES // 1_000_000} MB for one file.")
    try:
        with bundle[path].open() as file:
            # No more than was declared, whatever the compressed stream holds.
            return file.read(bundle[path].size_bytes)
    except (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, OSError, UnicodeDecodeError) as error:
        raise RefusedError(f"{path} cannot be read: {error}") from None


def folder_bundle(folder: Path) -> Bundle:
    def members() -> Iterator[tuple[str, Member]]:
        for parent, folders, names in os.walk(folder, followlinks=True):
            folders[:] = [name for name in folders if not _is_clutter(name)]
            for path in (Path(parent, name) for name in names if not _is_clutter(name)):
                yield path.relative_to(folder).as_posix(), Member(path.stat().st_size, partial(io.FileIO, path))

    return _bundle(members())


def zip_bundle(file: IO[bytes], name: str) -> Bundle:
    """List a zip's files, which can be read for as long as `file` is open."""
    if file.seek(0, os.SEEK_END) > MAX_ZIP_BYTES:
        raise RefusedError(f"{name} is larger than the limit of {MAX_ZIP_BYTES // 1_000_000_000} GB for a zip.")
    capped = _CappedReads(file, MAX_DIRECTORY_BYTES)
    try:
        # macOS writes names in UTF-8 without saying so.
        archive = zipfile.ZipFile(capped, metadata_encoding="utf-8")
    except UnicodeDecodeError:
        raise RefusedError(f"{name} has file names that are not UTF-8. Rename those with accents.") from None
    except zipfile.BadZipFile, NotImplementedError, OSError, ValueError:
        raise RefusedError(f"{name} is not a zip file, or was cut short.") from None
    capped.most_bytes = MAX_ZIP_BYTES
    entries = [entry for entry in archive.infolist() if not entry.filename.endswith(("/", "\\"))]
    if any(entry.flag_bits & 1 for entry in entries):
        raise RefusedError(f"{name} has a password. Zip the files again without one.")
    # Python unpacks the other methods with no limit on the result.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise RefusedError(f"{name} uses an unusual compression method. Zip the files again with Deflate.")
    return _bundle((entry.filename, Member(entry.file_size, partial(archive.open, entry))) for entry in entries)


def _is_clutter(name: str) -> bool:
    return (name.startswith((".", "~$")) and name != "..") or name.casefold() in _CLUTTER


def _bundle(members: Iterable[tuple[str, Member]]) -> Bundle:
    bundle: Bundle = {}
    for name, member in members:
        path = plain_path(name)
        if any(map(_is_clutter, path.split("/"))):
            continue
        if any(unicodedata.category(character) in ("Cc", "Cs") for character in path):
            raise RefusedError(f"The name {path!a} has characters that are not text. Rename it.")
        if bundle.setdefault(path, member) is not member:
            raise RefusedError(f"There are two files called {path}.")
        if len(bundle) > MAX_FILES:
            raise RefusedError(_TOO_MANY)
    if sum(member.size_bytes for member in bundle.values()) > MAX_UNPACKED_BYTES:
        raise RefusedError(f"The files come to more than the limit of {MAX_UNPACKED_BYTES // 1_000_000_000} GB.")
    return dict(sorted(bundle.items()))


class _CappedReads:
    def __init__(self, file: IO[bytes], most_bytes: int) -> None:
        self._file, self.most_bytes = file, most_bytes
        self.seek, self.tell, self.seekable = file.seek, file.tell, file.seekable

    def read(self, size: int = -1) -> bytes:
        if size > self.most_bytes:
            raise RefusedError(_TOO_MANY)
        return self._file.read(size)
