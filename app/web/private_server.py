"""A server of its own for a command that plays participants."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import uvicorn

from app.settings import Settings
from app.store.connection import Database
from app.web.process import listen
from app.web.server import create_app


@contextmanager
def private_server(settings: Settings, database: Database) -> Iterator[str]:
    """The URL of a server on a free local port, for as long as the block lasts."""
    listener = listen("127.0.0.1", 0)
    url = f"http://127.0.0.1:{listener.getsockname()[1]}"
    server = uvicorn.Server(uvicorn.Config(create_app(settings, database), log_level="warning", access_log=False))
    thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    while thread.is_alive() and not server.started:
        time.sleep(0.01)
    try:
        yield url
    finally:
        server.should_exit = True
        thread.join()
