"""`eyetoeye audit`."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from app.cli.common import Conditions, SetOptions, Size, Variant, connect, named_study, progress_bar, set_options
from ml.errors import RefusedError
lazy from app.design.definition import OWN_IMAGES, Stimuli, stimuli_from
lazy from app.errors import NotFoundError
lazy from app.processes.progress import Report
lazy from app.reports.audit.service import learned_conditions
lazy from app.reports.audit.words import CAVEAT, as_text
lazy from app.studies.new_studies import read_from_disk
lazy from app.studies.stimuli import open_generated, open_stimuli
lazy from ml.probes import audit as auditing
lazy from ml.stimuli.catalogue import STIMULUS_SETS, set_names
lazy from ml.stimuli.interface import StimulusSet


def audit(
    name: Annotated[
        str,
        typer.Argument(metavar="SET", help="A generated set, a folder or zip of images, or a study."),
    ],
    option: SetOptions = None,
    variant: Variant = None,
    size: Size = None,
    seed: Annotated[int | None, typer.Option(metavar="S", help="Decides which images are taken.")] = None,
    condition: Conditions = None,
    images: Annotated[
        int | None, typer.Option(metavar="N", min=8, max=10_000, help="At most this many.", show_default="2,000")
    ] = None,
    shuffle_labels: Annotated[
        bool, typer.Option("--shuffle-labels", help="A control: with labels shuffled, nothing should be flagged.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one record for each cue.")] = False,
) -> None:
    """Try to tell the categories apart by cues that should not matter, such as the amount of ink."""
    given = {**set_options(option, variant), "size_px": size, "seed": seed}
    changes = {field: value for field, value in given.items() if value is not None}
    with progress_bar() as report, _opened(name, changes, report) as (section, source):
        audits = [
            auditing.audit(
                source,
                each,
                section.categories,
                images=images,
                shuffle_labels=shuffle_labels,
                seed=section.seed,
                on_images=partial(report, f"Auditing {each}"),
            )
            for each in dict.fromkeys(condition or learned_conditions(source, section.conditions))
        ]
    if as_json:
        print(json.dumps([asdict(finding) for findings in audits for finding in findings], indent=2))
    else:
        print(*map(as_text, audits), "Labels were shuffled." if shuffle_labels else CAVEAT, sep="\n\n")


@contextmanager
def _opened(name: str, changes: dict[str, Any], report: Report) -> Iterator[tuple[Stimuli, StimulusSet]]:
    if name in STIMULUS_SETS:
        section = stimuli_from(changes | {"set": name})
        yield section, open_generated(section)
    elif Path(name).exists():
        section = stimuli_from(changes | {"set": OWN_IMAGES})
        with read_from_disk(Path(name), section, report) as image_set:
            yield section, image_set.open(section)
    else:
        not_a_set = f"{name!r} is not a generated set ({set_names()}), a folder"
        try:
            _, database = connect()
        except RefusedError as error:
            raise RefusedError(f"{not_a_set} or a zip, and no study could be looked up. {error}") from None
        try:
            section = stimuli_from(named_study(database, name).definition.stimuli.model_dump() | changes)
        except NotFoundError:
            raise RefusedError(f"{not_a_set}, a zip or a study.") from None
        yield section, open_stimuli(database, section)
