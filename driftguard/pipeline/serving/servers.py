"""Prefect's server and Evidently's UI on loopback, in processes that cannot outlive this one."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path
from typing import IO, Self

import httpx

from driftguard.errors import DriftguardError
from driftguard.pipeline.serving import tether

HOST = "127.0.0.1"

_START_SECONDS = 300
_PORT_SECONDS = 5  # for the servers of a killed predecessor to let go


class Server:
    """Starts on entering, and stops on leaving. Its messages go to `log`, or to standard error."""

    def __init__(
        self,
        name: str,
        port: int,
        health: str,
        arguments: list[str],
        log: IO[bytes] | None = None,
        **environment: str,
    ) -> None:
        self.url = f"http://{HOST}:{port}"
        self._name, self._port, self._health = name, port, health
        self._command = [sys.executable, "-P", "-m", *arguments, f"--host={HOST}", f"--port={port}"]
        self._log, self._environment = log, environment

    def __enter__(self) -> Self:
        self._require_free_port()
        self._process = subprocess.Popen(
            [sys.executable, "-P", tether.__file__, *self._command],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,  # banners and a line for each request
            stderr=self._log,
            env=os.environ | self._environment,
            start_new_session=True,  # Ctrl-C must not stop it while the runner still needs it
        )
        return self

    def __exit__(self, *_: object) -> None:
        self._process.communicate()  # closes the tether's input, and waits

    def wait_until_ready(self) -> None:
        deadline = time.monotonic() + _START_SECONDS
        while not self._answers():
            if self._process.poll() is not None or time.monotonic() > deadline:
                where = self._log.name if self._log else "its messages above"
                raise DriftguardError(f"{self._name} did not start; see {where}")
            time.sleep(0.2)

    def _answers(self) -> bool:
        try:
            # No proxy from the environment: the server is on loopback.
            return httpx.get(self.url + self._health, timeout=30, trust_env=False).is_success
        except httpx.TransportError:
            return False

    def _require_free_port(self) -> None:
        deadline = time.monotonic() + _PORT_SECONDS
        while True:
            try:
                return socket.create_server((HOST, self._port)).close()
            except OSError as error:
                if time.monotonic() > deadline:
                    reason = os.strerror(error.errno or 0)
                    raise DriftguardError(
                        f"{self._name} cannot use port {self._port}: {reason}. "
                        f"Choose another with --{self._name.lower()}-port."
                    ) from None
            time.sleep(0.2)


def prefect_server(port: int, *options: str, log: IO[bytes] | None = None) -> Server:
    """It keeps its data in the Prefect home, where the user's blocks already are."""
    settings = {
        "PREFECT_UI_API_URL": f"http://{HOST}:{port}/api",
        "PREFECT_SERVER_UI_SHOW_PROMOTIONAL_CONTENT": "false",
    }
    arguments = ["prefect", "server", "start", *options]
    return Server("Prefect", port, "/api/health", arguments, log, **settings)


def evidently_ui(port: int, workspace: str) -> Server:
    folder = Path(workspace).resolve()  # it answers 500 for a path with ".."
    folder.mkdir(parents=True, exist_ok=True)
    arguments = ["evidently.cli", "ui", f"--workspace={folder}"]
    return Server("Evidently", port, "/api/version", arguments)
