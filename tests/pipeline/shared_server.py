"""One real Prefect server for all tests, and what they ask of it. PYTEST_DONT_REWRITE"""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest
import requests
from requests.adapters import HTTPAdapter, Retry

from tests import services

FLOWS = Path(__file__).parents[2] / "flows"
PREFECT = [sys.executable, "-m", "prefect"]
DRIFTGUARD = [sys.executable, "-m", "driftguard"]


def eventually(probe, seconds=600):
    """The first true value that `probe` gives."""
    deadline = time.monotonic() + seconds
    while not (value := probe()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.25)
    return value


class Api:
    def __init__(self, url):
        self.url = url

    def get(self, path):
        return self._request("GET", path)

    def post(self, path, **body):
        return self._request("POST", path, json=body)

    def find(self, kind, **filters):
        return self.post(f"{kind}/filter", **filters)

    def events(self, resource, count):
        """Waits for that many of ours, which the server stores in batches."""
        query = {"event": {"prefix": ["driftguard."]}, "resource": {"id": [resource]}}

        def stored():
            events = self.find("events", filter=query | {"order": "ASC"})["events"]
            return len(events) >= count and events

        return eventually(stored)

    def artifacts(self, key):
        return self.find("artifacts", artifacts={"key": {"any_": [key]}})

    def runs_of(self, deployment):
        return self.find("flow_runs", deployments={"name": {"any_": [deployment]}})

    def _request(self, method, path, **options):
        """The server answers 503 while SQLite is locked, and expects its clients to ask again."""
        again = Retry(connect=0, status_forcelist=[503], allowed_methods=None, backoff_factor=0.2)
        with requests.Session() as session:
            session.mount("http://", HTTPAdapter(max_retries=again))
            response = session.request(method, f"{self.url}/{path}", timeout=120, **options)
        assert response.ok, f"{response.status_code}: {response.text}"
        return response.json()


@pytest.fixture(scope="session")
def prefect_api_url(tmp_path_factory):
    port = services.free_port()
    url = f"http://{services.HOST}:{port}/api"
    settings = {
        "PREFECT_HOME": str(tmp_path_factory.mktemp("prefect")),
        "PREFECT_SERVER_SERVICES_EVENT_PERSISTER_FLUSH_INTERVAL": "0.5",
        "PREFECT_SERVER_SERVICES_TASK_RUN_RECORDER_FLUSH_INTERVAL": "1",
    }
    with services.running(
        [*PREFECT, "server", "start", "--no-ui", "--host", services.HOST, "--port", str(port)],
        lambda: services.answers(f"{url}/health"),
        stdin=subprocess.DEVNULL,
        env=os.environ | settings,
    ):
        yield url
        if "prefect.events.worker" in sys.modules:  # or what is queued is sent to nobody at exit
            from prefect.events.worker import EventsWorker
            from prefect.logging.handlers import APILogWorker

            EventsWorker.drain_all()
            APILogWorker.drain_all()


@pytest.fixture
def prefect_api(prefect_api_url, monkeypatch):
    """Points this process and its children at the server."""
    from prefect.settings import PREFECT_API_URL, temporary_settings

    monkeypatch.setenv("PREFECT_API_URL", prefect_api_url)
    with temporary_settings({PREFECT_API_URL: prefect_api_url}):
        yield Api(prefect_api_url)
