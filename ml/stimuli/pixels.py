"""An image's pixels, their identity and their stored form."""

import hashlib
import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

# Height x width when grey, height x width x 3 in colour.
Pixels = NDArray[np.uint8]


def pixel_hash(pixels: Pixels) -> str:
    """Hash the shape and the pixels with SHA-256. A hash of the file would change with the PNG encoder."""
    shape = "x".join(map(str, pixels.shape))
    return hashlib.sha256(f"{shape}:".encode() + pixels.tobytes()).hexdigest()


def to_png(pixels: Pixels) -> bytes:
    """Encode with no colour profile or gamma, so that a browser draws these values unchanged."""
    buffer = io.BytesIO()
    Image.fromarray(pixels).save(buffer, "PNG")
    return buffer.getvalue()


def from_png(png: bytes) -> Pixels:
    return np.array(Image.open(io.BytesIO(png), formats=["PNG"]))
