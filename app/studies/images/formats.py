"""The image formats that are read, and the names of others that people have, so that they can be told the cause."""

from pathlib import PurePosixPath

READABLE = "PNG, JPEG, WebP, GIF, BMP or TIFF"
PILLOW_FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF")

_SUFFIXES = (".png", ".jpg", ".jpeg", ".jfif", ".webp", ".gif", ".bmp", ".tif", ".tiff")
_OTHER_SUFFIXES = {
    "HEIC": (".heic", ".heif", ".hif"),
    "AVIF": (".avif",),
    "JPEG XL": (".jxl",),
    "JPEG 2000": (".jp2", ".j2k"),
    "Netpbm": (".pbm", ".pgm", ".ppm", ".pnm"),
    "SVG": (".svg",),
    "EPS": (".eps",),
    "Photoshop": (".psd",),
    "TGA": (".tga",),
    "OpenEXR": (".exr",),
    "DICOM": (".dcm",),
    "camera raw": (".dng", ".cr2", ".cr3", ".nef", ".arw", ".orf", ".raf", ".rw2"),
}
# Bytes 4 to 12 of the file. Phones and browsers save these under the name .jpg.
_BRANDS = {b"ftypheic": "HEIC", b"ftypheix": "HEIC", b"ftypmif1": "HEIC", b"ftypavif": "AVIF"}


def is_readable(path: str) -> bool:
    return path.lower().endswith(_SUFFIXES)


def unreadable_format(path: str, data: bytes = b"") -> str | None:
    suffix = PurePosixPath(path).suffix.lower()
    return _BRANDS.get(data[4:12]) or next((name for name, own in _OTHER_SUFFIXES.items() if suffix in own), None)


def unreadable_reason(format_name: str) -> str:
    return f"in the {format_name} format, which has to be converted to PNG or JPEG first"
