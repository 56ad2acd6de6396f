"""The random numbers that place a shape."""

import hashlib
import struct


def uniforms(*address: object) -> list[float]:
    """Make four numbers in [0, 1] from a hash, which gives random access and, unlike NumPy's, never changes."""
    digest = hashlib.sha256("/".join(map(str, address)).encode()).digest()
    return [number / 2**64 for number in struct.unpack("<4Q", digest)]
