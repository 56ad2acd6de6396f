"""Checks that need the Node packages, and skip without them."""

from pathlib import Path

import pytest

NODE_MODULES = Path(__file__).parents[2] / "node_modules"


def assert_accessible(page):
    """axe-core finds nothing serious or critical on the page as it stands."""
    script = NODE_MODULES / "axe-core" / "axe.min.js"
    if not script.exists():
        pytest.skip("axe-core is not installed: run `npm install`")
    page.evaluate(script.read_text())
    violations = page.evaluate("async () => (await axe.run({preload: false})).violations")
    serious = [
        (each["id"], [node["html"] for node in each["nodes"]])
        for each in violations
        if each["impact"] in ("serious", "critical")
    ]
    assert not serious, f"{page.url}: {serious}"
