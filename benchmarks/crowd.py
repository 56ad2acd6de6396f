"""Many participants in one process. Their HTTP client is a bare one, so that it leaves the cores to the server."""

import asyncio
import gzip
import json
import random
from typing import Any

from app.accounts.tokens import new_secret
from app.collection.simulation import SCREEN, perfect_trial
from app.design.texts import consent_version, text_html
from app.store.connection import Database
from app.store.tables.participants import block_starts
from app.studies.study import Study

RETRY_AFTER_S = 0.2
MAX_ATTEMPTS = 600


def skip_waiting(database: Database) -> None:
    """Date everyone's present block back by a day, so that answers given at once are checked and pass."""
    with database.write() as connection:
        connection.execute(block_starts.update().values(uptime_s=block_starts.c.uptime_s - 86_400))


class Person:
    """Asks what the participant's page asks, and like it retries until the server has answered."""

    def __init__(self, port: int, study: Study, number: int) -> None:
        self.port, self.study, self.secret, self.random = port, study, new_secret(), random.Random(number)
        # As a proxy on this machine would say it. A hundred people share each address.
        self.address = f"127.0.1.{number // 100 + 1}"
        self.stream: tuple[asyncio.StreamReader, asyncio.StreamWriter] | None = None
        self.block: list[dict[str, Any]] = []
        # The button of each trial that the server has acknowledged.
        self.acknowledged: list[int] = []
        self.retries = 0

    async def ask(self, path: str, body: object = None) -> bytes:
        content = b"" if body is None else json.dumps(body).encode()
        head = (
            f"{'GET' if body is None else 'POST'} {path} HTTP/1.1\r\nHost: 127.0.0.1\r\n"
            f"X-Participant: {self.secret}\r\nX-Forwarded-For: {self.address}\r\n"
            "Accept-Encoding: gzip\r\n"
            f"Content-Type: application/json\r\nContent-Length: {len(content)}\r\n\r\n"
        )
        for _ in range(MAX_ATTEMPTS):
            try:
                status, answer = await self._exchange(head.encode() + content)
            except OSError, asyncio.IncompleteReadError:
                self.close()
            else:
                if status == 200:
                    return answer
                if status != 503:
                    raise RuntimeError(f"{path}: {status} {answer[:300]!r}")
            self.retries += 1
            await asyncio.sleep(RETRY_AFTER_S)
        raise RuntimeError(f"{path}: the server did not come back.")

    async def _exchange(self, request: bytes) -> tuple[int, bytes]:
        reader, writer = self.stream = self.stream or await asyncio.open_connection("127.0.0.1", self.port)
        writer.write(request)
        head = await reader.readuntil(b"\r\n\r\n")
        length = int(head.partition(b"content-length: ")[2].partition(b"\r\n")[0])
        body = await reader.readexactly(length)
        return int(head[9:12]), gzip.decompress(body) if b"content-encoding: gzip" in head else body

    def close(self) -> None:
        if self.stream:
            self.stream[1].close()
        self.stream = None

    async def enrol(self) -> None:
        consent = consent_version(text_html(self.study.definition, "consent"))
        await self.ask(f"/s/{self.study.name}/enrol", {"consent_version": consent, "screen": SCREEN})
        await self.ask("/p/open", {"tab": "crowd"})

    async def load_block(self) -> bool:
        """False at the end of the study."""
        self.block = json.loads(await self.ask("/p/next")).get("trials", [])
        loaded = 0
        while loaded < len(self.block):
            loaded += len(json.loads(await self.ask(f"/p/images/{self.block[loaded]['position']}"))["images"])
        return bool(self.block)

    async def answer(self) -> None:
        trial = self.block.pop(0)
        button = self.random.randrange(4) if trial["answer"] is None else trial["answer"]
        await self.ask("/p/trials", {"tab": "crowd", "trials": [perfect_trial(self.study, trial["position"], button)]})
        self.acknowledged.append(button)
