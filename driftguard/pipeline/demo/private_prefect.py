"""A Prefect server and settings for the demo alone, whatever the user has set up."""

import os
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from driftguard import telemetry
from driftguard.pipeline.serving.servers import HOST, Server, prefect_server


@contextmanager
def private_prefect(home: Path) -> Iterator[Server]:
    """The server is still starting when this gives it, so that other work can go on meanwhile."""
    with socket.create_server((HOST, 0)) as probe:
        port = probe.getsockname()[1]
    for name in [name for name in os.environ if name.upper().startswith("PREFECT_")]:
        del os.environ[name]
    os.environ.update(
        PREFECT_HOME=str(home),
        PREFECT_API_URL=f"http://{HOST}:{port}/api",
        PREFECT_LOGGING_LEVEL="WARNING",
        no_proxy="*",
    )
    telemetry.opt_out()
    home.mkdir()
    with (
        (home / "server.log").open("wb") as log,
        prefect_server(port, "--no-ui", "--no-services", log=log) as server,
    ):
        try:
            yield server
        finally:
            from prefect.events.worker import EventsWorker

            EventsWorker.drain_all()  # or it would complain at exit that the server has gone
