"""Measures as another package would write them, and a way to install one for the length of a test."""

from contextlib import contextmanager
from dataclasses import replace

import pytest

from app.analysis.estimate import Estimate
from app.analysis.intervals import proportion
from app.analysis.measure import POINTS, SHARE, Measure, Metric
from app.analysis.measures import MEASURES
from ml.registry import Option
from tests.support import write_entry_points


def favourite_share(data):
    for group in data.groups:
        for condition in (None, *data.conditions):
            own = data.test.filter(group=group.name, **({"condition": condition} if condition else {}))
            favourite = data.plan.options.get("favourite") or own["response"].mode().min()
            share = proportion((own["response"] == favourite).sum(), len(own))
            yield replace(share.estimate("favourite_share", group.name, condition=condition), response=favourite)
        yield Estimate("favourite_lead", group.name, note="Unavailable: <nobody> asked.")


SHARE_METRIC = Metric("favourite_share", "Favourite response", SHARE, "The share of answers that are the favourite.")
LEAD_METRIC = Metric("favourite_lead", "Lead", POINTS, "That share minus the next one.")
OPTIONS = (Option("favourite", str, "The response to count. By default, the commonest."),)
FAVOURITES = Measure("favourites", [SHARE_METRIC, LEAD_METRIC], favourite_share, OPTIONS)
CLASHING = Measure("clashing", [SHARE_METRIC._replace(name="accuracy")], favourite_share)
FORGETFUL = Measure("forgetful", [SHARE_METRIC], favourite_share)


@contextmanager
def installed(folder, name):
    """Put a distribution on the path whose entry point is the measure of this name above."""
    write_entry_points(folder, f"[eyetoeye.measures]\nmine = tests.analysis.plug_in:{name}")
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        # A registry reads entry points once in a process.
        vars(MEASURES).pop("_entries", None)
        try:
            yield
        finally:
            vars(MEASURES).pop("_entries", None)
