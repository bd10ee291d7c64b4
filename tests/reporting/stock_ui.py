"""A stock `evidently ui`, which has never imported driftguard."""

import sys
from contextlib import contextmanager
from pathlib import Path

import requests
from evidently.ui.workspace import RemoteWorkspace

from tests import services


class StockUI:
    secret = "open-sesame"  # writing to it takes this

    def __init__(self, folder, url):
        self.folder, self.url = folder, url
        self.client = RemoteWorkspace(url, secret=self.secret)

    def snapshots(self, project_id):
        response = requests.get(f"{self.url}/api/projects/{project_id}/snapshots", timeout=30)
        return response.json() if response.ok else []

    def series(self, project_id, metric, **labels):
        """The values that a panel of this metric would plot, line by line."""
        wanted = {"metric": f"evidently:metric_v2:{metric}", "metric_labels": labels}
        response = requests.post(
            f"{self.url}/api/v2/snapshots/{project_id}/data_series_batch",
            json={"series_filter": [{**wanted, "tags": [], "metadata": {}}]},
            timeout=30,
        )
        return [series["values"] for series in response.json()["series"]]


@contextmanager
def stock_ui(folder):
    port = str(services.free_port())
    url = f"http://{services.HOST}:{port}"
    command = [Path(sys.executable).with_name("evidently"), "ui", "--host", services.HOST]
    options = ["--port", port, "--workspace", folder, "--secret", StockUI.secret]
    with services.running(
        [*command, *options], lambda: services.answers(f"{url}/api/version"), cwd=folder
    ):
        yield StockUI(folder, url)
