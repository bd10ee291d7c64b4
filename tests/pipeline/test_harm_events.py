"""Harm to the model, from a pass to what an automation can start."""

import json
import os
import sys
from datetime import UTC, datetime
from pathlib import Path

import pytest

from driftguard.monitoring.run import run_monitor
from driftguard.pipeline import events, monitor_flow
from tests import services
from tests.classifier import classified
from tests.monitored_site import DAY
from tests.pipeline.shared_server import eventually
from tests.reporting.results import harmful

pytest_plugins = ["tests.pipeline.shared_server"]

EXAMPLE = Path(__file__).parents[2] / "examples" / "retrain_on_harm.py"


@pytest.fixture(autouse=True)
def _without_evidently(monkeypatch):
    monkeypatch.setattr("driftguard.monitoring.publishing.publish_window", lambda *_, **__: None)


@pytest.fixture
def emitted(monkeypatch):
    """Name, labels and payload, without a server."""
    sent = []
    monkeypatch.setattr(
        events, "emit_event", lambda name, resource, payload: sent.append((name, resource, payload))
    )
    return sent


def test_the_example_retrains_once_for_an_episode(prefect_api, make_logged_site):
    site = make_logged_site()
    with services.running(
        [sys.executable, EXAMPLE, site.name],
        lambda: any(
            each["trigger"]["match"].get("prefect.resource.id", "").endswith(site.name)
            for each in prefect_api.find("automations")
        ),
        env=os.environ | {"PREFECT_RUNNER_POLL_FREQUENCY": "1"},
    ):
        for _ in range(2):
            site.log(100, margin=1, columns={"firmware": "2.1"})
            (record,) = monitor_flow(site.path)
        eventually(lambda: any(run["end_time"] for run in prefect_api.runs_of(site.name)))
        (run,) = prefect_api.runs_of(site.name)

    assert (run["state_type"], int(run["parameters"]["window"])) == ("COMPLETED", 1)
    assert float(run["parameters"]["accuracy"]) == site.history()[0]["impact"]["accuracy"]
    first, _, began, second = prefect_api.events(f"driftguard.monitor.{site.name}", 4)
    assert began["event"] == "driftguard.harm.began"
    assert (first["resource"]["driftguard.harmful"], second["payload"]) == ("true", record)
    assert (record["status"], record["harmful"], record["harm_open"]) == ("ok", True, True)
    assert [(e["column"], e["value"]) for e in record["explained_by"]] == [("firmware", "2.1")]
    for artifact in prefect_api.artifacts(f"driftguard-{site.name}"):
        assert "| Model hurt |" in artifact["data"] and "from firmware 2\\.1" in artifact["data"]


def test_harm_that_begins_during_a_page_is_announced_and_a_trial_mutes_it(
    make_logged_site, emitted
):
    site = make_logged_site(min_effect=0.05, page_on="any", trial=True)
    site.log(100, shares=[1, 0, 0, 0])
    site.log(100, margin=1)

    events.emit_pass_events(run_monitor(site.config, site.name))

    names = [name.removeprefix("driftguard.") for name, _, _ in emitted]
    assert names[2:] == ["incident.opened", "incident.worsened", "harm.began"]
    _, labels, payload = emitted[-1]
    assert (labels["driftguard.muted"], payload["window"]) == ("true", 2)


def test_harm_that_several_windows_prove_reaches_every_output(
    make_logged_site, emitted, monkeypatch
):
    def pooled(reference, impact, scores, earlier, criteria):
        return reference.check(classified(scores, margin=1))

    monkeypatch.setattr("driftguard.monitoring.windows.watch.harm_of_the_latest", pooled)
    site = make_logged_site()
    site.log(100)

    events.emit_pass_events(run_monitor(site.config, site.name))

    window, _, began = (payload for _, _, payload in emitted)
    assert (window["harmful"], window["harm_open"], began["harmful"]) == (False, True, True)
    assert began["impact"]["accuracy"] < window["impact"]["accuracy"]
    assert "images together do" in Path(site.history()[0]["report"]).read_text("utf-8")
    metrics = (site.state / "driftguard.prom").read_text()
    assert f'driftguard_open_harm{{monitor="{site.name}",segment=""}} 1.0' in metrics


def test_a_backfill_starts_nothing(make_logged_site, emitted):
    site, now = make_logged_site(), datetime.now(UTC)
    site.log(100, margin=1)

    events.emit_pass_events(run_monitor(site.config, site.name, backfill=(now - DAY, now + DAY)))

    assert [(name, payload["harmful"]) for name, _, payload in emitted] == [
        ("driftguard.window.ok", True)
    ]


def test_an_event_stays_small_however_long_the_names(emitted):
    events.emit_gate_event(harmful("x" * 2_000_000, summary="x" * 2_000_000))
    assert len(json.dumps(emitted)) < 20_000
