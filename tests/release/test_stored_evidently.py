"""What the first release wrote for Evidently still opens, and its series go on."""

import json

import pandas as pd
import pytest
from evidently import Report
from evidently.core.report import Snapshot
from evidently.ui.workspace import Workspace

from driftguard import Reference
from driftguard.reporting.evidently import ImageDriftPreset, ImageScores
from tests.release.commands import FIXTURES, command
from tests.release.pictures import MONDAY, out_of_focus, save_bitmaps
from tests.release.plant import HOUR
from tests.reporting.stock_ui import stock_ui


def panels(workspace):
    (project,) = Workspace(str(workspace)).list_projects()
    return project.id, project.name, project.dashboard.model()


def test_a_stock_ui_draws_old_and_new_windows_in_one_line(stored_config):
    workspace = stored_config.parent / "monitors-state" / "evidently"
    project, _, dashboard = panels(workspace)
    incoming = stored_config.parent / "incoming"
    save_bitmaps(out_of_focus(12, seed=64), incoming, "new", MONDAY + 3 * HOUR)

    command("run", stored_config)

    assert panels(workspace) == (project, "line", dashboard)
    windows = command("history", stored_config, "--json").json()
    expected = {key: [window[key] for window in windows] for key in ("effect", "p_value", "kl")}
    expected["kl_threshold"] = [window["tests"][0]["threshold"] for window in windows]
    expected |= {"min_effect": [0.05] * 4, "n_images": [20] * 4, "unreadable_share": [0] * 4}
    statuses = {"ok": [1, 1, 0, 0], "drift": [0, 0, 1, 1], "insufficient_data": [0] * 4}
    with stock_ui(workspace) as ui:
        for metric, lines in (("ImageDriftFigures", expected), ("ImageDriftStatus", statuses)):
            for label, values in lines.items():
                drawn = ui.series(project, metric, label=label, segment="All images")
                assert drawn == [pytest.approx(values)], label
        assert ui.series(project, "ImageDriftCause", label="blur") == [[1, 1]]
        snapshots = sorted(ui.snapshots(project), key=lambda snapshot: snapshot["timestamp"])
    old, new = snapshots[2:]
    assert {"drift", "blur"} <= set(old["tags"]) <= set(new["tags"])
    assert set(old["metadata"]) <= set(new["metadata"])
    assert (new["metadata"]["window"], new["metadata"]["reference_version"]) == ("4", "1")


def test_a_users_snapshot_loads_and_the_same_report_continues_its_series(stored_config):
    stored = Snapshot.loads((FIXTURES / "evidently-snapshot-1.json").read_text()).dict()
    folder = stored_config.parent
    frame = pd.DataFrame({"image": sorted(map(str, folder.glob("incoming/healthy-00*")))})

    fresh = Report([ImageDriftPreset("image", reference=folder / "line.ref")]).run(frame).dict()

    today = {metric["id"]: metric for metric in fresh["metrics"]}
    drift, figures, mean_nll = stored["metrics"]
    assert [today[old["id"]]["config"] for old in (drift, figures)] == [
        drift["config"],
        figures["config"],
    ]
    assert today[drift["id"]]["value"] == pytest.approx(drift["value"], abs=2e-3)
    assert set(today[figures["id"]]["value"]) >= set(figures["value"])
    assert {test["id"] for test in fresh["tests"]} >= {test["id"] for test in stored["tests"]}
    scores = Reference.load(folder / "line.ref").score(frame["image"]).to_pandas()
    assert scores["nll"].mean() == pytest.approx(mean_nll["value"], abs=2e-3)


def test_the_plugins_classes_keep_the_names_that_they_are_stored_under():
    preset, descriptor = (
        json.loads(each("image").json()) for each in (ImageDriftPreset, ImageScores)
    )
    assert preset["type"] == "evidently:metric_container:ImageDriftPreset"
    assert descriptor["type"] == "evidently:descriptor_v2:ImageScores"
