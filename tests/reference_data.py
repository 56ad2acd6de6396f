"""Other people's data, which the tests check against but do not hold."""

import os
from pathlib import Path

import pytest


def reference_data(relative):
    if not (folder := os.environ.get("EYETOEYE_REFERENCE_DATA")):
        pytest.skip("EYETOEYE_REFERENCE_DATA does not name the folder of published data")
    return Path(folder) / relative
