"""Bytes to text, for every file that a user gives."""

from charset_normalizer import from_bytes

from ml.errors import RefusedError

# What programs save: UTF-8, the "Unicode text" of E-Prime and Excel, and Western Windows. Given every encoding to
# choose from, the library takes a short file with one accent for Urdu or Chinese.
_ENCODINGS = ["utf_8", "utf_16", "cp1252"]
# Tables of ids and symbols are not prose, and must not be rejected for looking unlike it.
_ANY_MESS = 100


def as_text(data: bytes, filename: str) -> str:
    matches = from_bytes(data, cp_isolation=_ENCODINGS, threshold=_ANY_MESS, preemptive_behaviour=False)
    # By our order and not the library's, which can prefer a garbled reading of valid UTF-8.
    match = min(matches, key=lambda each: _ENCODINGS.index(each.encoding), default=None)
    if match is None:
        raise RefusedError(f"{filename} is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8.")
    # Files that were joined end to end have a byte-order mark each.
    return str(match).replace("\ufeff", "")
