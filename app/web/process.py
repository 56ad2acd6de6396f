"""The server's processes: the front, the dashboard behind it, and a local worker."""

import gc
import signal
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager

import uvicorn
from starlette.types import ASGIApp

from app.accounts.tokens import setup_path
from app.processes.children import give_way, kept_running
from app.processes.helpers import use_helpers
from app.runs.process import local_worker
from app.settings import Settings
from app.store.connection import Database
from app.web.front import front_app
from ml.errors import RefusedError
lazy from app.web.server import create_app

LOOPBACK = "127.0.0.1"


def listen(host: str, port: int) -> socket.socket:
    """Open the port. Call this first, so that a taken port is reported before anything is set up."""
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=2048)
    except OSError as error:
        raise RefusedError(f"Cannot listen on {host}:{port}: {error.strerror}. Try another --port or --host.") from None


def run_server(
    settings: Settings,
    database: Database,
    listener: socket.socket,
    *,
    with_worker: bool,
    links: dict[str, str],
    processes: int = 1,
) -> None:
    """Serve until stopped. This process is the front, or with several fronts it only keeps them running."""
    # The server may have been killed between a withdrawal and the end of an export.
    database.empty_log()
    with ExitStack() as children:
        # Held open here, so that requests wait for a dashboard that is starting, or starting again.
        inner = children.enter_context(closing(listen(LOOPBACK, 0)))
        children.enter_context(kept_running(_serve_dashboard, settings, database, inner, needed_when_readable=inner))
        if with_worker:
            children.enter_context(local_worker())
        front = (settings, database, listener, inner.getsockname()[1])
        stopping = threading.Event()
        # uvicorn raises the signal again once it has stopped. By default, that would end us before our children.
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, lambda *_: stopping.set())
        _print_links(settings, database, listener, links)
        if processes == 1:
            _serve_front(*front)
            return
        for _ in range(processes):
            children.enter_context(kept_running(_serve_front, *front))
        # With no timeout, the wait cannot be interrupted on Windows.
        while not stopping.wait(1):
            pass


@contextmanager
def private_server(settings: Settings, database: Database) -> Iterator[str]:
    """Serve on a free local port while the block lasts, for a command that plays participants, and give the URL."""
    listener = listen(LOOPBACK, 0)
    url = f"http://{LOOPBACK}:{listener.getsockname()[1]}"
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


def _print_links(settings: Settings, database: Database, listener: socket.socket, links: dict[str, str]) -> None:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    base_url = (settings.public_url or f"http://{host}:{port}").rstrip("/")
    with database.write() as connection:
        setup = setup_path(connection)
    links = {**({"Create your account": setup} if setup else {}), "Dashboard": "/", **links}
    print(f"eyetoeye is running, with its data in {settings.data_dir}. Ctrl+C stops it.\n")
    print("\n".join(f"  {label:<21}{base_url}{path}" for label, path in links.items()), end="\n\n", flush=True)


def _serve_front(settings: Settings, database: Database, listener: socket.socket, dashboard_port: int) -> None:
    _serve(front_app(settings, database, dashboard_port), listener, trusted_proxies=settings.trusted_proxies)


def _serve_dashboard(settings: Settings, database: Database, listener: socket.socket) -> None:
    give_way(5)
    use_helpers(settings.request_memory_mb)
    _serve(create_app(settings, database), listener, trusted_proxies=LOOPBACK)


def _serve(app: ASGIApp, listener: socket.socket, *, trusted_proxies: str) -> None:
    # Every request waits while the collector walks the libraries' objects, which are never garbage.
    gc.freeze()
    # With a crowd's requests in flight, the default of 700 new objects has it walk them all many times over.
    gc.set_threshold(20_000)
    config = uvicorn.Config(
        app,
        interface="asgi3",
        forwarded_allow_ips=trusted_proxies,
        # It would hold IP addresses and recruiters' ids.
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
        ws="none",
    )
    uvicorn.Server(config).run([listener])
