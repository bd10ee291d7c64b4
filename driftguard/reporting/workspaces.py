"""One monitor's project in an Evidently workspace, in a folder or on a server.

Evidently's own clients do not serve here. The local one reads every snapshot on opening and writes
files in place, where one cut short makes the whole workspace unreadable. The remote one has no
timeout, and can neither list nor delete snapshots.
"""

import json
import os
import uuid
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import httpx

from driftguard.errors import DriftguardError
from driftguard.reporting.window_keys import METADATA_FIELD, is_key
from driftguard.storage.deadline import within
from driftguard.storage.files import write_atomically
from driftguard.storage.names import with_home

_NAMESPACE = uuid.UUID("0b5c7d0e-6f0a-4d58-9a44-1f6c2a9e83d7")
_TIMEOUT_SECONDS = 30  # of silence
DEADLINE_SECONDS = 60


def stable_id(*names: str) -> uuid.UUID:
    return uuid.uuid5(_NAMESPACE, json.dumps(names))


def open_project(workspace: str, monitor: str) -> "LocalProject | RemoteProject":
    scheme, separator, _ = workspace.partition("://")
    if not separator:
        return LocalProject(Path(workspace), stable_id(monitor))
    if scheme.lower() in ("http", "https"):
        return RemoteProject(workspace, stable_id(monitor))
    raise DriftguardError(
        f"An Evidently workspace is a folder or an http(s) address, not a {scheme}:// URL."
    )


class LocalProject:
    def __init__(self, workspace: Path, project_id: uuid.UUID) -> None:
        self.id = project_id
        self._folder = Path(with_home(str(workspace))).resolve() / str(project_id)
        self._snapshots = self._folder / "snapshots"

    def exists(self) -> bool:
        return (self._folder / "metadata.json").exists()

    def create(self, project: str) -> None:
        _add_file(self._folder / "metadata.json", project)

    def read_dashboard(self) -> str:
        path = self._folder / "dashboard.json"
        return path.read_text("utf-8") if path.exists() else '{"tabs": [], "panels": []}'

    def write_dashboard(self, dashboard: str) -> None:
        write_atomically(self._folder / "dashboard.json", dashboard.encode())

    def snapshots(self) -> dict[str, str]:
        """The window key of each of our snapshots, by the snapshot's id."""
        names = (path.stem for path in self._snapshots.glob("*.json"))
        return {name: name for name in names if is_key(name)}

    def add_snapshot(self, key: str, snapshot: str) -> None:
        _add_file(self._snapshots / f"{key}.json", snapshot)

    def delete_snapshot(self, snapshot_id: str) -> None:
        (self._snapshots / f"{snapshot_id}.json").unlink(missing_ok=True)


def _add_file(path: Path, text: str) -> None:
    """Whole or not at all, and as a link: a running UI does not notice a rename."""
    staged = path.with_suffix(".staged")
    write_atomically(staged, text.encode())
    try:
        path.hardlink_to(staged)
    except OSError:  # a disk without links
        staged.replace(path)
    staged.unlink(missing_ok=True)


class RemoteProject:
    def __init__(self, url: str, project_id: uuid.UUID) -> None:
        self.id = project_id
        self._url = url.rstrip("/")

    def exists(self) -> bool:
        return any(project["id"] == str(self.id) for project in self._get("v2/projects"))

    def create(self, project: str) -> None:
        self._request("POST", "v2/projects", project)

    def read_dashboard(self) -> str:
        return self._request("GET", f"v2/dashboards/{self.id}").text

    def write_dashboard(self, dashboard: str) -> None:
        self._request("POST", f"v2/dashboards/{self.id}", dashboard)

    def snapshots(self) -> dict[str, str]:
        """The window key of each of our snapshots, by the snapshot's id."""
        return {
            snapshot["id"]: snapshot["metadata"][METADATA_FIELD]
            for snapshot in self._get(f"projects/{self.id}/snapshots")
            if METADATA_FIELD in snapshot["metadata"]
        }

    def add_snapshot(self, key: str, snapshot: str) -> None:
        """The server picks the id, so the key travels in the snapshot's metadata alone."""
        self._request("POST", f"v2/snapshots/{self.id}", snapshot)

    def delete_snapshot(self, snapshot_id: str) -> None:
        self._request("DELETE", f"projects/{self.id}/{snapshot_id}")

    def _get(self, path: str) -> Any:
        response = self._request("GET", path)  # its own errors are ValueErrors too
        try:
            return response.json()
        except ValueError:
            raise self._error("does not answer as Evidently does") from None

    def _request(self, method: str, path: str, body: str | None = None) -> httpx.Response:
        headers = {"Content-Type": "application/json"}
        if secret := os.environ.get("EVIDENTLY_SECRET"):
            headers["evidently-secret"] = secret
        request = partial(
            httpx.request,
            method,
            f"{self._url}/api/{path}",
            content=body,
            headers=headers,
            timeout=_TIMEOUT_SECONDS,
            follow_redirects=False,  # the secret would follow to any host
        )
        try:
            response = within(DEADLINE_SECONDS, request)
        except TimeoutError:
            raise self._error(f"did not finish its answer within {DEADLINE_SECONDS} s") from None
        except (httpx.HTTPError, httpx.InvalidURL) as error:  # its text may hold a password
            raise self._error(f"cannot be reached ({type(error).__name__})") from None
        if response.status_code in (401, 403):
            raise self._error("refuses access; set EVIDENTLY_SECRET to its secret")
        if response.status_code >= 300:
            raise self._error(f"answered {method} /api/{path} with HTTP {response.status_code}")
        return response

    def _error(self, problem: str) -> DriftguardError:
        host = urlsplit(self._url).netloc.rpartition("@")[2]
        return DriftguardError(f"The Evidently server at {host} {problem}.")
