"""Making studies from what the user has: images, a study file, or trials from elsewhere."""

import re
import unicodedata
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from itertools import chain, count
from pathlib import Path
from typing import Any

import polars as pl

from app.analysis.trials import in_order
from app.design.definition import NO_IMAGES, OWN_IMAGES, Definition, Stimuli, from_fields
from app.files.bundles import folder_bundle, zip_bundle
from app.processes.progress import Report
from app.store.connection import Database
from app.studies.images.decoding import Fitting
from app.studies.images.image_sets import ImageSet, read_image_set, store_image_set
from app.studies.stimuli import prepare, tested_conditions
from app.studies.study import latest_studies
from ml.errors import RefusedError

BLOCK_TRIALS = 40
IMAGES_PER_CELL = 5


def name_for(title: str) -> str:
    plain = unicodedata.normalize("NFKD", title).encode("ascii", "ignore").decode().lower()
    name = re.sub(r"[^a-z0-9]+", "-", plain).strip("-")[:40].strip("-")
    return "study" if name in ("", "new") else name


def free_name(database: Database, wanted: str) -> str:
    """Return the wanted name, with a number after it if any study has it already."""
    with database.read() as connection:
        taken = {study.name for study in latest_studies(connection)}
    return next(name for name in chain([wanted], (f"{wanted}-{number}" for number in count(2))) if name not in taken)


@contextmanager
def read_from_disk(path: Path, section: Stimuli, report: Report, zip_name: str = "") -> Iterator[ImageSet]:
    """Read a folder or a zip. The path must never be one that a request to the server has named."""
    if not path.exists():
        raise RefusedError(f"stimuli.images: There is no folder or zip at {path}")
    fitting = Fitting(**section.model_dump(include=set(Fitting._fields), exclude_none=True))
    with ExitStack() as stack:
        if path.is_dir():
            bundle = folder_bundle(path)
        else:
            bundle = zip_bundle(stack.enter_context(path.open("rb")), zip_name or path.name)
        yield stack.enter_context(read_image_set(bundle, fitting, report))


def stored_with(database: Database, definition: Definition, image_set: ImageSet, report: Report) -> Definition:
    """Store the images if they suit the study, and return the definition that names them."""
    definition = prepare(definition, image_set).definition
    store_image_set(database, image_set, report)
    return definition


def starting_fields(image_set: ImageSet) -> dict[str, Any]:
    """Choose a protocol that suits these images, a network that is quick on any computer, and a baseline."""
    source = image_set.open(Stimuli(set=OWN_IMAGES))
    categories, conditions = source.categories, tested_conditions(source, source.categories)
    cells = [source.count("test", category, condition) for category in categories for condition in conditions]
    has_baseline = len(conditions) > 1 and image_set.training_condition in conditions
    return {
        "protocol": {
            "background": image_set.fitting.background,
            "training": {"block_trials": len(categories) * max(1, round(BLOCK_TRIALS / len(categories)))},
            "test": {"images_per_cell": min([IMAGES_PER_CELL, *filter(None, cells)])},
        },
        "networks": [{"network": "resnet18", "mode": "read-out"}],
        "analysis": {"baseline": image_set.training_condition} if has_baseline else {},
    }


def study_of_trials(name: str, title: str, trials: pl.DataFrame) -> Definition:
    stimuli = {
        "set": NO_IMAGES,
        "categories": in_order(trials["category"].unique()),
        "conditions": in_order(trials["condition"].unique()),
    }
    return from_fields({"name": name, "title": title, "stimuli": stimuli})
