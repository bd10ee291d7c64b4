"""The console's port, and the thread that serves it."""

import socket
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import uvicorn

from driftguard.console.app import create_app
from driftguard.console.site import Site
from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config
from driftguard.storage.files import write_atomically
from driftguard.storage.names import is_url

DEFAULT_PORT = 8300
_GRACE_SECONDS = 5


@dataclass(frozen=True)
class Console:
    url: str  # where it listens
    thread: threading.Thread


@contextmanager
def console(config: Config, host: str, port: int | None, *, keep_port: bool) -> Iterator[Console]:
    """`keep_port`: links in alerts will name the port, so the next start is to take it again."""
    host = host.strip("[]")
    with closing(Site(config, host)) as site, _listener(config, host, port) as listener:
        port = listener.getsockname()[1]
        if keep_port:
            with suppress(DriftguardError):  # a worker's disk may be read-only
                write_atomically(_port_file(config), str(port).encode())
        options = uvicorn.Config(
            create_app(site),
            log_config=None,  # the process's logging is not ours to set
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=_GRACE_SECONDS,
        )
        server = uvicorn.Server(options)
        thread = threading.Thread(target=server.run, args=([listener],), daemon=True)
        thread.start()
        try:
            yield Console(f"http://{_reached_as(host)}:{port}", thread)
        finally:
            server.should_exit = True
            thread.join(2 * _GRACE_SECONDS)


def _listener(config: Config, host: str, port: int | None) -> socket.socket:
    def listen(port: int) -> socket.socket:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family)

    if port is None:
        with suppress(OSError, ValueError, OverflowError):
            return listen(int(_port_file(config).read_text()))
        with suppress(OSError):
            return listen(DEFAULT_PORT)
    try:
        return listen(port or 0)
    except OSError as error:
        where = f"port {port} of {host}" if port else host
        reason = str(error.strerror).partition(" (while")[0]
        raise DriftguardError(f"the console cannot use {where}: {reason}") from None


def _port_file(config: Config) -> Path:
    beside = config.path.with_name(f"{config.path.stem}-state")
    return (beside if is_url(config.state) else Path(config.state)) / f"{config.path.stem}.port"


def _reached_as(host: str) -> str:
    if host in ("0.0.0.0", "::", ""):
        return socket.gethostname()
    return f"[{host}]" if ":" in host else host
