"""Particular papers, stimulus sets and tasks are named only in their own files, and where they are registered."""

import re
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCE = {
    path.relative_to(ROOT).as_posix(): path.read_text()
    for folder in ("app", "ml", "static", "templates")
    for path in (ROOT / folder).rglob("*")
    if path.suffix in (".py", ".html", ".js", ".css")
}
REGISTRATIONS = ("catalogue.py", "built_in_studies.py")


@pytest.mark.parametrize(
    ("name", "own_files"),
    [
        (r"svrt|fleuret", ("app/papers/svrt/", "ml/stimuli/svrt/")),
        # The measure credits the equation that it computes.
        (r"stabinger", ("app/papers/svrt/", "ml/stimuli/svrt/", "app/analysis/measures/streaks.py")),
        (r"malhotra|polygons\b|pentagon|line.objects", ("app/papers/shape/", "ml/stimuli/")),
        (r"categorise\b", ("app/design/tasks/",)),
        # How a study file asks for the phase, and the one place where that becomes a plan for analysis.
        (r"protocol\.streak\b(?![\]:])", ("app/design/procedure.py", "app/reports/plan.py", "app/papers/svrt/")),
    ],
)
def test_no_general_module_names_it(name, own_files):
    naming = [path for path, text in SOURCE.items() if re.search(name, text, re.IGNORECASE)]
    assert naming
    assert [path for path in naming if not path.startswith(own_files) and not path.endswith(REGISTRATIONS)] == []
