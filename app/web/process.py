"""The server as a process: its socket, its local worker and the links that it prints."""

import gc
import socket
from contextlib import nullcontext

import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from app.accounts.tokens import setup_path
from app.database.connection import Database
from app.runs.process import local_worker
from app.settings import Settings, load_settings
from app.web.server import create_app
from ml.errors import RefusedError


def listen(host: str, port: int) -> socket.socket:
    """Done first, so that a taken port is reported before anything is set up."""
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
    # The access log is off because it would hold IP addresses and recruiters' ids.
    config = uvicorn.Config(
        _long_lived_app(settings, database) if processes == 1 else f"{__name__}:process_app",
        factory=processes > 1,
        workers=processes,
        forwarded_allow_ips=settings.trusted_proxies,
        # A process that is busy, or still importing, is not a hung one.
        timeout_worker_healthcheck=60,
        access_log=False,
        log_level="warning",
        server_header=False,
        timeout_keep_alive=30,
        timeout_graceful_shutdown=5,
        ws="none",
    )
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    base_url = (settings.public_url or f"http://{host}:{port}").rstrip("/")
    with database.write() as connection:
        setup = setup_path(connection)
    links = {**({"Create your account": setup} if setup else {}), "Dashboard": "/", **links}
    print(f"eyetoeye is running, with its data in {settings.data_dir}. Ctrl+C stops it.\n")
    print("\n".join(f"  {label:<21}{base_url}{path}" for label, path in links.items()), end="\n\n", flush=True)
    with local_worker() if with_worker else nullcontext():
        if processes == 1:
            uvicorn.Server(config).run([listener])
        else:
            Multiprocess(config, [listener]).run()


def process_app() -> FastAPI:
    """For each of several web processes. Their parent has already migrated the database."""
    settings = load_settings()
    return _long_lived_app(settings, Database(settings.sqlalchemy_url))


def _long_lived_app(settings: Settings, database: Database) -> FastAPI:
    app = create_app(settings, database)
    # Every request waits while the collector walks the libraries' objects, which are never garbage.
    gc.freeze()
    return app
