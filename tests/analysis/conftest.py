import json

import numpy as np
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

from app.analysis.trials import SCHEMA
from app.cli.analyse import analyse


@pytest.fixture
def run_analyse():
    """Run the command; with --json, give its records."""
    command = typer.Typer()
    command.command()(analyse)

    def run(*arguments):
        result = CliRunner().invoke(command, [str(argument) for argument in arguments], catch_exceptions=False)
        return json.loads(result.stdout) if "--json" in arguments else result.stdout

    return run


@pytest.fixture
def trials_of():
    """Test trials from each observer's right (1) and wrong (0) answers. `net/2` is a seed of the network `net`."""

    def build(outcomes, conditions="c", **columns):
        names, correct = list(outcomes), np.array(list(outcomes.values()), dtype=float)
        images = correct.shape[1]
        is_network = pl.col("observer").str.contains("/")
        frame = pl.DataFrame(
            {
                "observer": np.repeat(names, images).tolist(),
                "position": np.tile(np.arange(images) + 1, len(names)),
                "condition": np.tile(np.repeat(list(conditions), images // len(conditions)), len(names)).tolist(),
                "correct": correct.ravel(),
            }
        )
        defaults = {
            "group": pl.when(is_network).then(pl.col("observer").str.extract("(.*)/")).otherwise(pl.lit("humans")),
            "kind": pl.when(is_network).then(pl.lit("network")).otherwise(pl.lit("human")),
            "source": pl.when(is_network).then(pl.lit("trained")).otherwise(pl.lit("collected")),
            "stimulus": pl.col("position"),
            "response": pl.when(pl.col("correct") == 1).then(pl.lit("cat")).otherwise(pl.lit("dog")),
            "phase": "test", "test_set": "shared", "category": "cat", "expected": "cat", "excluded": False,
            "exclusion": None, "choices": None, "block": None, "stimulus_set": None, "seed": None, "problem": None,
        } | columns  # fmt: skip
        values = {name: value if isinstance(value, pl.Expr) else pl.lit(value) for name, value in defaults.items()}
        return frame.drop_nans("correct").with_columns(**values).cast(SCHEMA).select(*SCHEMA)

    return build


@pytest.fixture
def one():
    def find(estimates, metric, observer, other=None, condition=None, **fields):
        wanted = {"metric": metric, "observer": observer, "other": other, "condition": condition} | fields
        (found,) = [e for e in estimates if all(getattr(e, name) == value for name, value in wanted.items())]
        return found

    return find
