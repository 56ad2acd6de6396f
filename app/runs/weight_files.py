"""The folder of weights that a study file, the dashboard or the API may name."""

import re
import shutil
import threading
from pathlib import Path
from typing import BinaryIO

from safetensors import SafetensorError, safe_open

from app.errors import ConflictError
from app.processes.scratch import scratch_folder
from app.settings import Settings
from ml.errors import RefusedError

MAX_WEIGHTS_BYTES = 4_000_000_000
FILE_NAME = re.compile(r"\w[\w .()-]{0,60}\.safetensors")
_NAMING = threading.Lock()


def weight_names(settings: Settings) -> list[str]:
    return sorted(path.name for path in settings.weights_dir.glob("*.safetensors"))


def stored_weights(settings: Settings, name: str) -> Path:
    if name not in weight_names(settings):
        raise RefusedError(
            f"weights: There is no {name!r} among the weight files. Upload it on the Runs tab, or copy it into the "
            "data folder's `weights` folder, and give its name alone"
        )
    return settings.weights_dir / name


def store_weights(settings: Settings, name: str, source: BinaryIO) -> None:
    if not FILE_NAME.fullmatch(name):
        raise RefusedError("Weights must be a .safetensors file, with a short name of letters, digits and . _ - ( ).")
    settings.weights_dir.mkdir(exist_ok=True)
    with scratch_folder(settings.weights_dir) as folder:
        partial = folder / name
        with partial.open("wb") as file:
            shutil.copyfileobj(source, file)
        try:
            safe_open(partial, "numpy")
        except SafetensorError as error:
            raise RefusedError(f"{name} is not a safetensors file ({error}).") from None
        with _NAMING:
            if (settings.weights_dir / name).exists():
                # Runs that are queued, and the records of finished ones, mean the file that is there now.
                raise ConflictError(f"There is already a weight file called {name}. Give this one another name.")
            partial.replace(settings.weights_dir / name)
