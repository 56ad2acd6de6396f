"""Weights and checkpoints on disk: safetensors files, which hold no code."""

import json
import os
import uuid
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from ml.errors import RefusedError

NOTES_KEY = "eyetoeye"


def write_tensors(path: Path, tensors: Mapping[str, Tensor], notes: Mapping[str, Any]) -> None:
    """Afterwards `path` is either the whole new file or what it was before. `notes` is kept as JSON."""
    partial = path.with_name(f"{path.name}.{uuid.uuid4().hex}.partial")
    dense = {name: tensor.detach().cpu().contiguous() for name, tensor in tensors.items()}
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(dense, partial, {NOTES_KEY: json.dumps(notes)})
        with partial.open("r+b") as file:
            os.fsync(file.fileno())
        partial.replace(path)
    except (OSError, SafetensorError) as error:
        size_mb = sum(tensor.nbytes for tensor in dense.values()) / 1e6
        raise RefusedError(
            f"Could not write {size_mb:,.0f} MB to {path.parent}. Is the disk full, or read-only? ({error})"
        ) from error
    finally:
        if partial.exists():
            partial.unlink()


def read_tensors(path: Path) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """Return the tensors and the notes. Other programs' files have no notes."""
    if not path.is_file():
        raise RefusedError(f"There is no file at {path}.")
    try:
        with safe_open(path, "pt") as file:
            notes = json.loads((file.metadata() or {}).get(NOTES_KEY, "{}"))
            return {name: file.get_tensor(name) for name in file.keys()}, notes  # noqa: SIM118
    except (OSError, SafetensorError, json.JSONDecodeError) as error:
        raise RefusedError(f"{path} is not a readable safetensors file ({error}).") from error
