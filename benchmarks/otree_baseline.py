"""oTree storing trials: a live method that adds one ExtraModel row a message, on its own default database."""

import asyncio
import html
import json
import os
import re
import signal
import socket
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
from harness import cpu_s
from websockets.asyncio.client import connect

VERSION = "6.0.15"

SETTINGS = """
SESSION_CONFIGS = [dict(name="task", app_sequence=["task"], num_demo_participants=1)]
SESSION_CONFIG_DEFAULTS = dict(real_world_currency_per_point=1, participation_fee=0)
LANGUAGE_CODE, REAL_WORLD_CURRENCY_CODE, SECRET_KEY, ADMIN_USERNAME = "en", "GBP", "benchmark", "admin"
"""

TASK = """
from otree.api import *

class C(BaseConstants):
    NAME_IN_URL, PLAYERS_PER_GROUP, NUM_ROUNDS = "task", None, 1

class Subsession(BaseSubsession):
    pass

class Group(BaseGroup):
    pass

class Player(BasePlayer):
    pass

class Trial(ExtraModel):
    player = models.Link(Player)
    position = models.IntegerField()
    button = models.IntegerField()
    rt_ms = models.FloatField()

class Task(Page):
    @staticmethod
    def live_method(player, data):
        Trial.create(player=player, position=data["position"], button=data["button"], rt_ms=data["rt_ms"])
        return {player.id_in_group: data["position"]}

page_sequence = [Task]
"""


def install(environment: Path) -> Path:
    """oTree pins old versions of libraries that eyetoeye uses too, so it has an environment of its own."""
    if not (environment / "bin/otree").exists():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        subprocess.run([environment / "bin/pip", "install", "--quiet", f"otree=={VERSION}"], check=True)
    return environment.resolve() / "bin"


@contextmanager
def _server(programs: Path) -> Iterator[tuple[int, int]]:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        files = {
            "settings.py": SETTINGS,
            "task/__init__.py": TASK,
            "task/Task.html": "{{ block content }}{{ endblock }}",
        }
        for name, text in (files | {"_static/empty": ""}).items():
            (Path(folder) / name).parent.mkdir(exist_ok=True)
            (Path(folder) / name).write_text(text)
        env = os.environ | {"PATH": f"{programs}:{os.environ['PATH']}", "OTREE_PRODUCTION": "1"}
        command = [str(programs / "otree"), "prodserver", f"127.0.0.1:{port}"]
        quiet = subprocess.DEVNULL
        server = subprocess.Popen(command, cwd=folder, env=env, stdout=quiet, stderr=quiet, process_group=0)
        try:
            yield server.pid, port
        finally:
            os.killpg(server.pid, signal.SIGKILL)
            server.wait()


def trials_per_cpu_s(programs: Path, clients: int, trials: list[dict[str, Any]]) -> float:
    with _server(programs) as (pid, port):
        patient = httpx2.HTTPTransport(retries=8)
        with httpx2.Client(
            base_url=f"http://127.0.0.1:{port}", transport=patient, timeout=120, follow_redirects=True
        ) as web:
            session = web.post("/api/sessions", json={"session_config_name": "task", "num_participants": clients})
            people = web.post(f"/api/get_session/{session.json()['code']}", json={}).json()["participants"]
            pages = [web.get(f"/InitializeParticipant/{person['code']}").text for person in people]
        paths = [html.unescape(re.findall(r'data-socket-url="(/live[^"]+)"', page)[0]) for page in pages]
        return asyncio.run(_saturate(pid, [f"ws://127.0.0.1:{port}{path}" for path in paths], trials))


async def _saturate(pid: int, urls: list[str], trials: list[dict[str, Any]]) -> float:
    sockets = [await connect(url, proxy=None, ping_interval=None) for url in urls]

    async def send_all(index: int) -> None:
        for trial in trials:
            await sockets[index].send(json.dumps(trial))
            if json.loads(await sockets[index].recv())["live_method_payload"] != trial["position"]:
                raise RuntimeError("oTree did not acknowledge a trial.")

    await asyncio.sleep(1)
    before_s = cpu_s(pid)
    await asyncio.gather(*map(send_all, range(len(sockets))))
    rate = len(urls) * len(trials) / (cpu_s(pid) - before_s)
    await asyncio.gather(*(each.close() for each in sockets))
    return rate
