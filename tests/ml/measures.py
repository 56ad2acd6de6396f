import os
from pathlib import Path

import numpy as np
import pytest


def ink_box(pixels):
    rows, columns = np.nonzero(pixels < 255)
    return columns.min(), rows.min(), columns.max() + 1, rows.max() + 1


def reference_file(relative):
    if not (folder := os.environ.get("EYETOEYE_REFERENCE_DATA")):
        pytest.skip("EYETOEYE_REFERENCE_DATA does not name the folder of published data")
    return Path(folder) / relative
