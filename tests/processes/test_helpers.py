"""Real helper processes, given jobs that succeed, refuse, crash and grow."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from app.errors import ConflictError, WorkFailedError
from app.processes import helpers
from tests.processes import jobs
from tests.support import wait_for


@pytest.fixture(autouse=True)
def pool(monkeypatch):
    pool = helpers.Helpers(memory_cap_mb=300)
    monkeypatch.setattr(helpers, "_helpers", pool)
    yield
    for helper in pool._idle:
        helper.end()


def test_a_job_runs_elsewhere_reports_here_and_its_helper_is_used_again():
    reported = []
    pid = jobs.count_to(3, report=lambda *progress: reported.append(progress))
    assert pid != os.getpid()
    assert reported == [("Counting", done, 3) for done in range(3)]
    with pytest.raises(ConflictError, match="No"):
        jobs.fail(ConflictError("No"))
    with pytest.raises(KeyError) as raised:
        jobs.fail(KeyError("a fault"))
    assert "jobs.py" in raised.value.__notes__[0]
    assert jobs.count_to(0, report=print) == pid


@pytest.mark.parametrize(("job", "cause"), [(jobs.crash, "ended unexpectedly"), (jobs.grow, "more than the 300 MB")])
def test_a_job_that_crashes_or_grows_fails_alone(tmp_path, job, cause):
    with ThreadPoolExecutor() as threads:
        bystander = threads.submit(jobs.wait_for_removal, tmp_path / "flag")
        wait_for((tmp_path / "flag").exists)
        with pytest.raises(WorkFailedError, match=cause):
            job()
        (tmp_path / "flag").unlink()
        assert bystander.result() == "done"


def test_a_helper_that_died_while_idle_is_replaced():
    pid = jobs.count_to(0, report=print)
    os.kill(pid, 9)
    wait_for(lambda: not helpers._helpers._idle[0].process.is_alive())
    assert jobs.count_to(0, report=print) != pid
