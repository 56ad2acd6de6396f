import pytest

from app.studies.changes import save_study, set_status
from app.studies.definition import builtin, from_fields
from app.studies.study import study_by_id
from tests.support import merged

QUICK = {
    "stimuli": {"size_px": 64, "conditions": ["svrt-1", "svrt-4", "svrt-16"]},
    "protocol": {"correct_feedback_ms": 20, "incorrect_feedback_ms": 20, "streak": {"correct": 3, "max_images": 6}},
    "networks": [],
}


@pytest.fixture
def add_svrt(database):
    """Store a short SVRT study. Keywords are merged into its study file."""

    def add(status="open", **changes):
        fields = merged(merged(builtin("svrt").model_dump(mode="json"), QUICK), changes)
        study = save_study(database, from_fields(fields), by="test")
        with database.write() as connection:
            set_status(connection, study, status, by="test")
            return study_by_id(connection, study.id)

    return add
