"""A real server's processes: what each does, and what happens when one is killed."""

import json
import resource
import socket
import sys
from concurrent.futures import ThreadPoolExecutor

import httpx2
import psutil
import pytest

from app.store.sqlite import empty_log
from app.store.tables.trials import trials
from app.web.dependencies import LOGIN_COOKIE
from tests.collection.play import play_over_http
from tests.reports.sample import PERSON, add_observer, fill
from tests.studies.samples import folders, post_images, post_trials
from tests.support import Server, wait_for

ON_LINUX = pytest.mark.skipif(sys.platform != "linux", reason="It looks into other processes as only Linux allows")
CHART = "/studies/polygons/results/charts/accuracy"


@pytest.fixture
def remote(server, login_secret):
    with httpx2.Client(base_url=server.url, cookies={LOGIN_COOKIE: login_secret}, timeout=120) as client:
        yield client


def children_of(pid):
    return [each for each in psutil.Process(pid).children() if "spawn_main" in " ".join(each.cmdline())]


def is_gone(process):
    return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE


@ON_LINUX
def test_heavy_work_reaches_helpers_and_a_crash_fails_one_request(server, remote, database, study):
    fill(database, study, people=2)
    for path in ("results", "results/charts/accuracy.pdf", "audit", "edit", "data/archive"):
        assert remote.get(f"/studies/polygons/{path}").status_code == 200, path
    assert "go" in post_images(remote, folders("cat", "dog"))
    assert "<select" in post_trials(remote, "/studies/new/trials/preview", {"a.csv": "x,y\n1,2\n"})["html"]
    (dashboard,) = children_of(server.process.pid)
    (helper,) = children_of(dashboard.pid)

    def libraries(pid):
        return " ".join(each.path for each in psutil.Process(pid).memory_maps())

    assert "vl_convert" in libraries(helper.pid) and "vl_convert" not in libraries(server.process.pid)

    # A stopped helper holds its job for as long as we like.
    helper.suspend()
    with ThreadPoolExecutor() as threads:
        stuck = threads.submit(remote.get, "/studies/polygons/data/xlsx")
        wait_for(lambda: any("-I" in each.cmdline() for each in dashboard.children()))
        play_over_http(remote, database, study)
        assert remote.get(f"{CHART}.svg").status_code == 200
        helper.kill()
        assert stuck.result().status_code == 500 and "ended unexpectedly" in stuck.result().text
    assert remote.get("/studies/polygons/data/xlsx").status_code == 200

    others = dashboard.children(recursive=True)
    dashboard.kill()
    play_over_http(remote, database, study)
    wait_for(lambda: all(map(is_gone, [dashboard, *others])))
    assert remote.get("/studies/polygons").status_code == 200


def test_a_request_past_the_memory_cap_is_stopped(processes, database, study, login_secret):
    fill(database, study, people=2)
    processes.env |= {"EYETOEYE_REQUEST_MEMORY_MB": "50"}
    with httpx2.Client(base_url=Server(processes).url, cookies={LOGIN_COOKIE: login_secret}, timeout=120) as client:
        assert "more than the 50 MB" in client.get(f"{CHART}.png").json()["detail"]
        lines = client.get("/studies/polygons/data/archive", headers={"Accept": "application/x-ndjson"}).text
        assert "more than the 50 MB" in json.loads(lines.splitlines()[-1])["detail"]
        play_over_http(client, database, study)


def test_a_large_upload_is_refused_before_it_has_been_sent(server, study):
    with socket.create_connection(("127.0.0.1", int(server.port)), timeout=120) as stranger:
        head = "POST /studies/new/images HTTP/1.1\r\nHost: a\r\nContent-Length: 1000000000\r\n\r\n"
        stranger.sendall(head.encode() + bytes(1000))
        assert stranger.recv(12) == b"HTTP/1.1 401"


@pytest.mark.parametrize("ending", ["kill", "terminate"])
def test_no_process_outlives_the_server(processes, database, study, ending):
    server = Server(processes, "--processes", "2")
    assert httpx2.get(f"{server.url}/login", timeout=120).status_code == 200
    family = psutil.Process(server.process.pid).children(recursive=True)
    assert len(children_of(server.process.pid)) == 3
    getattr(server.process, ending)()
    server.process.wait()
    wait_for(lambda: all(map(is_gone, family)), timeout_s=30)
    socket.create_server(("127.0.0.1", int(server.port))).close()


@ON_LINUX
def test_health_fails_while_nothing_can_be_written(server, remote, settings, database, study):
    if settings.database_url:
        pytest.skip("The limit is on SQLite's files")
    assert remote.get("/healthz").json() == {"status": "ok"}
    # Writes past this size then fail, as on a full disk.
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
    wait_for(lambda: remote.get("/healthz").status_code == 503, timeout_s=20)
    resource.prlimit(server.process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
    wait_for(lambda: remote.get("/healthz").status_code == 200)


@ON_LINUX
@pytest.mark.slow
def test_an_abandoned_download_leaves_no_file_and_no_open_read(processes, settings, database, study, login_secret):
    observer_id = add_observer(database, study, "p001", PERSON)
    row = {"study_id": study.id, "observer_id": observer_id, "phase": "test", "correct": True, "stimulus": "x" * 500}
    row |= {"category": "1", "condition": "base", "expected": "1"}
    with database.write() as connection:
        connection.execute(trials.insert(), [row | {"position": position} for position in range(100, 60_000)])
    (scratch := processes.folder / "scratch").mkdir()
    processes.env |= {"TMPDIR": str(scratch)}
    with httpx2.Client(base_url=Server(processes).url, cookies={LOGIN_COOKIE: login_secret}, timeout=120) as client:
        for path, accept in [
            ("/studies/polygons/data/csv", "*/*"),
            ("/studies/polygons/data/xlsx", "application/x-ndjson"),
            ("/api/v1/trials?format=csv", "*/*"),
        ]:
            with client.stream("GET", path, headers={"Accept": accept, "Accept-Encoding": "identity"}) as response:
                next(response.iter_raw())
                if "api" in path:
                    add_observer(database, study, "p002", PERSON)
            wait_for(lambda: not list(scratch.glob("eyetoeye-*")), timeout_s=30)
    if not settings.database_url:
        wait_for(lambda: empty_log(database.writer), timeout_s=30)
