import json
import socket
import time
import traceback
import uuid
from datetime import datetime, timedelta, timezone
from functools import partial
from http.server import SimpleHTTPRequestHandler
from pathlib import Path

import pandas as pd
import pytest
import requests
from evidently import Report
from evidently.core.report import Snapshot
from evidently.metrics import RowCount
from evidently.sdk.models import ProjectModel
from evidently.sdk.panels import text_panel
from evidently.ui.workspace import Workspace
from playwright.sync_api import expect

from driftguard.errors import DriftguardError
from driftguard.images.item import Skipped
from driftguard.rendering.context import HarmEpisode
from driftguard.reporting import dashboard as publishing
from driftguard.reporting.dashboard import Dashboard, prune_windows
from driftguard.reporting.links import NO_LINKS, Links
from driftguard.reporting.workspaces import stable_id
from tests import services
from tests.reporting.results import (
    MARKUP,
    START,
    context,
    drifted,
    empty,
    harmful,
    harmful_without_drift,
    harmless,
    healthy,
    impact,
)
from tests.reporting.stock_ui import stock_ui


def publish_window(workspace, result, window, links=NO_LINKS):
    publishing.publish_window(Dashboard(workspace, window.monitor), result, window, links)


class Monitor:
    """Publishes to a workspace, and looks at it through the running UI."""

    def __init__(self, ui, workspace):
        self.ui, self.workspace, self.name = ui, workspace, uuid.uuid4().hex
        self.id = stable_id(self.name)
        self.client = ui.client

    def publish(self, result, segment=None, hour=0, links=NO_LINKS, **changes):
        window = context(result, segment, hour, monitor=self.name, **changes)
        publish_window(self.workspace, result, window, links)

    def snapshots(self):
        if self.workspace != self.ui.url:
            # Saving the project has the UI read its folder again. Its file watcher will not do: it
            # dies whenever it reads a file that the UI is writing for another test.
            saved = self.ui.folder / str(self.id) / "metadata.json"
            self.client.add_project(ProjectModel.parse_file(saved))
        return self.ui.snapshots(self.id)

    def series(self, metric, **labels):
        return self.ui.series(self.id, metric, **labels)

    def titles(self):
        return [panel.title for panel in self.client.get_dashboard(self.id).panels]


@pytest.fixture(params=["local", "remote"])
def monitor(request, evidently_ui, monkeypatch):
    monkeypatch.setenv("EVIDENTLY_SECRET", evidently_ui.secret)
    local = f"{evidently_ui.folder}/../{evidently_ui.folder.name}"
    return Monitor(evidently_ui, local if request.param == "local" else evidently_ui.url)


def test_publishing_again_adds_no_second_point(monitor):
    for _ in range(2):
        monitor.publish(healthy(), hour=0)
        elsewhere = (START + timedelta(hours=2)).astimezone(timezone(timedelta(hours=-7)))
        monitor.publish(drifted(), hour=1, end=elsewhere)
        monitor.publish(empty(), hour=2)

    assert len(monitor.snapshots()) == 3
    assert monitor.titles().count("KL against its threshold") == 1
    assert monitor.series("ImageDriftFigures", label="effect") == [[0.01, 0.8]]
    assert monitor.series("ImageDriftFigures", label="n_images") == [[50, 50, 0]]
    assert monitor.series("ImageDriftStatus", label="drift") == [[0, 1, 0]]
    assert monitor.series("ImageDriftCause", label="blur") == [[1]]


def test_windows_that_end_together_get_a_point_each(monitor):
    end = START + timedelta(hours=1)
    for _ in range(2):
        monitor.publish(healthy(), "east")
        monitor.publish(drifted(), "west")
        monitor.publish(drifted(), "east", hour=1, end=end)

    times = sorted(datetime.fromisoformat(each["timestamp"]) for each in monitor.snapshots())
    assert [(time - end).total_seconds() for time in times] == [0, 1, 2]
    assert monitor.series("ImageDriftFigures", label="effect", segment="east") == [[0.01, 0.8]]


def test_a_ui_finds_earlier_windows_and_notices_new_monitors_and_windows(tmp_path):
    publish_window(str(tmp_path), healthy(), context(healthy()))
    with stock_ui(tmp_path) as ui:
        assert len(ui.snapshots(stable_id("line"))) == 1
        for name in ("line", "dock"):
            publish_window(str(tmp_path), drifted(), context(drifted(), hour=1, monitor=name))

        deadline = time.monotonic() + 60
        while [len(ui.snapshots(stable_id(name))) for name in ("line", "dock")] != [2, 1]:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_a_users_edits_survive_new_windows_and_new_segments(monitor):
    monitor.publish(healthy(), "east")
    monitor.publish(healthy(), "west")
    assert len(monitor.snapshots()) == 2
    (project,) = monitor.client.search_project(monitor.name)
    project.name = "Packing line"
    project.save()
    project.dashboard.delete_panel("Volume", tab="General")
    project.dashboard.delete_panel("west: size of the shift", tab="General")
    project.dashboard.add_panel(text_panel("Call maintenance"))
    edited = project.dashboard.model()

    for segment in ("east", "west", "yard"):
        monitor.publish(drifted(), segment, hour=1)

    assert project.dashboard.model().panels[:-2] == edited.panels
    assert monitor.titles()[-2:] == ["yard: size of the shift", "yard: KL against its threshold"]
    assert monitor.client.get_project(monitor.id).name == "Packing line"


def test_a_verdict_keeps_its_colour_whatever_came_first_and_in_whichever_segment(monitor):
    monitor.publish(drifted(), "west")
    monitor.publish(empty(), "east", hour=1)
    monitor.publish(healthy(), "west", hour=2, alerting=True)
    monitor.publish(drifted(severity="notice"), "east", hour=3)
    monitor.publish(healthy(), "west", hour=4)
    assert len(monitor.snapshots()) == 5

    # The UI colours series by their order.
    ok, notice, page, held, no_verdict = monitor.series("ImageDriftGrade")
    assert [each.index(1) for each in (page, no_verdict, held, notice, ok)] == [0, 1, 2, 3, 4]
    assert monitor.series("ImageDriftShift")[2] == [drifted().net_effect, 0, 0, 0, 0]


def test_the_consoles_address_joins_a_dashboard_once_and_follows_a_move(monitor):
    def addresses_after(hour, fleet):
        monitor.publish(healthy(), hour=hour, links=Links(fleet=fleet))
        assert len(monitor.snapshots()) == hour + 1
        panels = monitor.client.get_dashboard(monitor.id).panels
        return [panel.subtitle.split()[-1] for panel in panels if panel.title == "Console"]

    assert addresses_after(0, None) == []
    assert addresses_after(1, "http://ops:1/") == ["http://ops:1/"]
    assert addresses_after(2, "http://ops:2/") == ["http://ops:2/"]
    edited = monitor.client.get_dashboard(monitor.id)
    edited.panels[0].subtitle += " Ask Ana"
    monitor.client.save_dashboard(monitor.id, edited)
    assert addresses_after(3, "http://ops:3/") == ["Ana"]
    monitor.client.get_project(monitor.id).dashboard.delete_panel("Console", tab="General")
    assert addresses_after(4, "http://ops:4/") == []


def test_accuracy_joins_a_dashboard_once_with_the_first_estimate(monitor):
    monitor.publish(healthy())
    assert len(monitor.snapshots()) == 1
    before = monitor.titles()
    monitor.publish(harmless(), hour=1)
    assert len(monitor.snapshots()) == 2
    assert monitor.titles() == ["Estimated accuracy", "Model hurt", *before]
    (project,) = monitor.client.search_project(monitor.name)
    project.dashboard.delete_panel("Model hurt", tab="General")

    monitor.publish(harmful_without_drift(), hour=2)

    assert len(monitor.snapshots()) == 3
    assert monitor.titles() == ["Estimated accuracy", *before]
    assert monitor.series("ImageDriftFigures", label="accuracy") == [[0.93, 0.62]]
    assert monitor.series("ImageDriftFigures", label="reference_accuracy") == [[0.94, 0.94]]
    assert monitor.series("ImageDriftFigures", label="hurt") == [[0, 1]]
    assert monitor.series("ImageDriftStatus", label="ok") == [[1, 0, 0]]


def test_only_segments_with_an_estimate_get_a_panel_for_it(tmp_path):
    for segment, result in {"yard": healthy(), "east": harmless(), "west": harmful()}.items():
        publish_window(str(tmp_path), result, context(result, segment))
    (project,) = Workspace(str(tmp_path)).list_projects()
    titles = [panel.title for panel in project.dashboard.model().panels]
    assert [title for title in titles if "accuracy" in title] == [
        "Estimated accuracy",
        *("east: estimated accuracy", "west: estimated accuracy"),
    ]


@pytest.mark.parametrize(
    ("result", "episode", "tags"),
    [
        (harmful(), None, ["drift", "harm", "blur"]),
        (harmful_without_drift(), None, ["harm", "predictions"]),
        (healthy(), HarmEpisode(True, impact(0.85, harmful=True)), ["harm"]),
    ],
    ids=["with-drift", "alone", "pooled"],
)
def test_a_window_in_which_the_model_is_hurt_fails_its_test(tmp_path, result, episode, tags):
    publish_window(str(tmp_path), result, context(result, harm=episode))
    (path,) = tmp_path.glob("*/snapshots/*")
    assert [test.status.value for test in Snapshot.load(path).tests_results] == ["FAIL"]
    stored = json.loads(path.read_text())
    assert (stored["name"], stored["tags"]) == ("All images: Model hurt", tags)


def test_the_stock_ui_shows_the_model_and_its_names_as_text(evidently_ui, page):
    monitor = Monitor(evidently_ui, str(evidently_ui.folder))
    monitor.publish(harmful(MARKUP))
    (window,) = (each["id"] for each in monitor.snapshots())

    page.goto(f"{evidently_ui.url}/projects/{monitor.id}/reports/{window}")

    expect(page.get_by_text("estimated accuracy (58% to 66%)")).to_be_visible()
    shown = page.inner_text("body").replace("\u2060", "")
    assert all(f"{words} {MARKUP}" in shown for words in ("Share of", "all from", "predicted"))
    stored = (evidently_ui.folder / str(monitor.id) / "snapshots" / f"{window}.json").read_text()
    assert "</script>" not in stored


def test_pruning_deletes_old_windows_but_not_the_users_snapshots(monitor):
    prune_windows(monitor.workspace, monitor.name, START)  # there is no project yet
    for hour in range(3):
        monitor.publish(healthy(), hour=hour)
    assert len(monitor.snapshots()) == 3
    own = Report([RowCount()]).run(pd.DataFrame({"x": [1]}), timestamp=START, name="mine")
    monitor.client.add_run(monitor.id, own)

    prune_windows(monitor.workspace, monitor.name, START + timedelta(hours=3))

    left = monitor.snapshots()
    names = [each["metadata"].get("window", each["name"]) for each in left]
    assert sorted(names) == ["None-2", "mine"]


def test_the_stock_ui_draws_the_dashboard_and_a_window(evidently_ui, page):
    monitor = Monitor(evidently_ui, str(evidently_ui.folder))
    broken = drifted(MARKUP, skipped=(Skipped(MARKUP, MARKUP),))
    link = "https://reports.example/a b)_(<x>.html"
    for hour, result in enumerate([healthy(), healthy(), broken]):
        monitor.publish(result, MARKUP, hour, Links(link, fleet="https://ops.example/"))
        monitor.publish(healthy(), "west", hour)
    (window,) = [each["id"] for each in monitor.snapshots() if "drift" in each["tags"]]
    page.set_viewport_size({"width": 1280, "height": 3000})  # panels load as they come into view

    page.goto(f"{evidently_ui.url}/projects/{monitor.id}")
    expect(page.get_by_text(f"{MARKUP}: blur")).to_be_visible()
    expect(page.get_by_text(f"{MARKUP}: KL against its threshold")).to_be_visible()
    expect(page.get_by_text("their actions: https://ops.example/")).to_be_visible()
    expect(page.locator("path.MuiLineElement-root")).to_have_count(8)
    for line in page.locator("path.MuiLineElement-root").all():
        assert line.get_attribute("d").count("M") == 1  # not broken by the other segment's windows

    page.goto(f"{evidently_ui.url}/projects/{monitor.id}/reports/{window}")
    expect(page.locator("svg image")).to_have_count(12)
    assert f"{MARKUP}-0.jpg" in page.inner_text("body").replace("\u2060", "")
    expect(page.get_by_role("link", name="Open the full report")).to_have_attribute(
        "href", "https://reports.example/a%20b%29_%28%3Cx%3E.html"
    )
    expect(page.get_by_role("link", name="The fleet now")).to_have_attribute(
        "href", "https://ops.example/"
    )

    download = f"{evidently_ui.url}/api/projects/{monitor.id}/{window}/download?report_format=html"
    saved = requests.get(download, timeout=60).text
    assert "onerror=alert(1)" in saved
    assert "</script><img" not in saved and "<!--<script" not in saved


def test_a_private_window_publishes_no_pixels(tmp_path):
    publish_window(str(tmp_path), drifted(pixels=False), context(drifted()))
    (path,) = tmp_path.glob("*/snapshots/*")
    assert "data:image" not in path.read_text()
    assert [test.status.value for test in Snapshot.load(path).tests_results] == ["FAIL"]


def test_other_snapshots_are_never_opened(tmp_path):
    publish_window(str(tmp_path), healthy(), context(healthy()))
    (old,) = tmp_path.glob("*/snapshots/*")
    old.write_text("{")
    publish_window(str(tmp_path), healthy(), context(healthy(), hour=5))
    prune_windows(str(tmp_path), "line", START + timedelta(hours=2))
    (new,) = tmp_path.glob("*/snapshots/*")
    assert json.loads(new.read_text())["metadata"]["window"] == "None-5"


def test_a_failed_write_leaves_a_workspace_that_opens(tmp_path, monkeypatch):
    def full_disk(descriptor):
        raise OSError("No space left on device")

    publish_window(str(tmp_path), healthy(), context(healthy()))
    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
        patch.setattr("os.fsync", full_disk)
        publish_window(str(tmp_path), drifted(), context(drifted(), hour=1))
    assert len(Workspace(str(tmp_path)).list_runs(stable_id("line"))) == 1
    publish_window(str(tmp_path), drifted(), context(drifted(), hour=1))
    assert len(Workspace(str(tmp_path)).list_runs(stable_id("line"))) == 2


def test_a_disk_without_hard_links_will_do(tmp_path, monkeypatch):
    def refuse(path, target):
        raise PermissionError

    monkeypatch.setattr(Path, "hardlink_to", refuse)
    publish_window(str(tmp_path), healthy(), context(healthy()))
    assert [project.name for project in Workspace(str(tmp_path)).list_projects()] == ["line"]


def test_a_missing_secret_is_named(evidently_ui, monkeypatch):
    monkeypatch.delenv("EVIDENTLY_SECRET", raising=False)
    with pytest.raises(DriftguardError, match="EVIDENTLY_SECRET"):
        Monitor(evidently_ui, evidently_ui.url).publish(healthy())


def test_an_unreachable_server_is_named_without_its_password():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{deaf.getsockname()[1]}"
        url = f"http://ops:hunter2@{host}"
        with pytest.raises(DriftguardError, match=f"{host} cannot be reached") as caught:
            publish_window(url, healthy(), context(healthy()))
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_another_kind_of_server_is_named_as_such(tmp_path):
    with services.http_server(partial(SimpleHTTPRequestHandler, directory=tmp_path)) as url:
        with pytest.raises(DriftguardError, match="HTTP 404"):
            publish_window(url, healthy(), context(healthy()))
        (tmp_path / "api/v2").mkdir(parents=True)
        (tmp_path / "api/v2/projects").write_text("<h1>Please sign in</h1>")
        with pytest.raises(DriftguardError, match="does not answer as Evidently does"):
            publish_window(url, healthy(), context(healthy()))


def test_a_bucket_is_refused_as_a_workspace():
    with pytest.raises(DriftguardError, match="folder or an http"):
        publish_window("s3://bucket/workspace", healthy(), context(healthy()))


def test_a_fleet_gets_panels_for_its_first_segments_and_snapshots_for_all(tmp_path, monkeypatch):
    monkeypatch.setattr(publishing, "MOST_SEGMENTS_WITH_PANELS", 2)
    windows = [context(healthy(), segment) for segment in ("a", "b", "c", "d")]
    board = Dashboard(str(tmp_path), windows[0].monitor)
    for window in windows * 2:
        publishing.publish_window(board, healthy(), window)

    titles = [panel["title"] for panel in json.loads(board.project.read_dashboard())["panels"]]
    assert {title.partition(":")[0] for title in titles if ":" in title} == {"a", "b"}
    assert len({key[:13] for key in board.project.snapshots()}) == 4  # each at its own second
