import json
import re
import subprocess
import sys

import pytest
from prefect import flow
from prefect.automations import Automation
from prefect.blocks.webhook import Webhook
from prefect.events.actions import CallWebhook
from prefect.events.schemas.automations import EventTrigger

from driftguard import DriftguardError
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.sources.arrivals import Feed
from driftguard.pipeline import MonitorBlock, monitor_flow
from tests.pipeline.shared_server import eventually

pytest_plugins = ["tests.pipeline.shared_server"]
pytestmark = pytest.mark.usefixtures("quick_retries")

SECRET = "hunter2-token"


def test_drift_reaches_report_dashboard_artifact_events_and_alert(prefect_api, make_site, webhook):
    site = make_site(alerts=[f"{webhook.url}{SECRET}"])
    site.add(20)
    site.add(20, blur=True)

    state = monitor_flow(site.path, return_state=True)

    windows = state.result()
    assert [window["status"] for window in windows] == ["ok", "drift"]
    assert [window["p_value"] for window in windows] == [w["p_value"] for w in site.history()]
    assert len(list(site.state.glob("reports/*/*.html"))) == 2
    assert len(list(site.state.glob("evidently/*/snapshots/*.json"))) == 2
    (post,) = webhook.posts
    assert windows[1]["report"] in post["message"]

    (artifact,) = prefect_api.artifacts(f"driftguard-{site.name}")
    assert "| Drift |" in artifact["data"]
    assert "data:image/jpeg" in artifact["data"]
    ok, drift, opened = prefect_api.events(f"driftguard.monitor.{site.name}", 3)
    assert (ok["event"], drift["event"]) == ("driftguard.window.ok", "driftguard.window.drift")
    assert drift["payload"] == windows[1]
    assert opened["event"] == "driftguard.incident.opened"
    assert opened["resource"]["driftguard.muted"] == "false"

    stored = stored_about(prefect_api, state)
    steps = {run["name"].split("-")[0] for run in stored["tasks"]}
    assert steps == {"pull", "score", "compare", "alert", "announce", "publish"}
    assert SECRET not in json.dumps([stored, artifact, ok, drift, opened])

    assert monitor_flow(site.path) == []
    assert len(webhook.posts) == 1


def test_every_pass_leaves_the_state_of_all_segments(prefect_api, make_site):
    console = "http://127.0.0.1:8300"
    site = make_site(top={"console_url": console}, segments=("east", "west"))

    def artifact_of_a_pass():
        run = monitor_flow(site.path, return_state=True).state_details.flow_run_id
        stored = prefect_api.artifacts(f"driftguard-{site.name}")
        (artifact,) = (each for each in stored if each["flow_run_id"] == str(run))
        return artifact["data"]

    site.add(20, "west", blur=True)
    assert "data:image" in artifact_of_a_pass()
    site.add(20, "east")
    of_the_healthy = artifact_of_a_pass()
    site.add(20, "west", blur=True)
    still_broken, idle = artifact_of_a_pass(), artifact_of_a_pass()
    site.configure(source="typo")
    failed = artifact_of_a_pass()

    history = f"[history]({console}/segment?monitor={site.name}&segment=west)"
    for artifact in (of_the_healthy, still_broken, idle, failed):
        assert artifact.splitlines()[0].endswith("Fault: 1, Healthy: 1")
        west, east = re.findall(r"^\| (?:west|east) .*", artifact, re.MULTILINE)
        assert west.startswith("| west | Fault | The images are blurred |")
        assert west.endswith(f"| {history}, [incident]({console}/incidents/1) |")
        assert east.startswith("| east | Healthy |")
        assert "data:image" not in artifact
    assert failed.startswith("## The pass failed.") and "typo" in failed


def test_a_pass_without_its_ledger_leaves_no_all_clear(prefect_api, make_site):
    site = make_site(top={"ledger": "incoming"})
    assert monitor_flow(site.path, return_state=True).is_failed()
    (artifact,) = prefect_api.artifacts(f"driftguard-{site.name}")
    assert artifact["data"].startswith("## The pass failed. State unknown")


def test_an_automation_fires_on_an_incident_but_not_in_trial_mode(prefect_api, make_site, webhook):
    trial, live = make_site(trial=True, keep_pixels=False), make_site()
    hook = Webhook(url=webhook.http_url, allow_private_urls=True).save(live.name)
    Automation(
        name=live.name,
        trigger=EventTrigger(
            expect={"driftguard.incident.opened"},
            match={
                "prefect.resource.name": [trial.name, live.name],
                "driftguard.kind": "drift",
                "driftguard.muted": "false",
            },
        ),
        actions=[CallWebhook(block_document_id=hook, payload='"{{ event.payload.monitor }}"')],
    ).create()

    for site in (trial, live):
        site.add(20, blur=True)
        monitor_flow(site.path)

    assert live.name in eventually(lambda: webhook.posts)[0]
    assert len(webhook.posts) == 1
    (private,) = prefect_api.artifacts(f"driftguard-{trial.name}")
    assert "| Drift |" in private["data"]
    assert "data:image" not in private["data"]


def test_a_passing_outage_is_retried(prefect_api, make_site, monkeypatch):
    site = make_site()
    site.add(5)
    arrivals, outages = Feed.arrivals, [ConnectionResetError()]

    def flaky(*arguments):
        if outages:
            raise outages.pop()
        return arrivals(*arguments)

    monkeypatch.setattr(Feed, "arrivals", flaky)
    monitor_flow(site.path)
    assert not outages
    assert site.sql("SELECT count(*) FROM images") == [(5,)]


def test_a_lasting_outage_fails_the_run_and_shows_no_password(prefect_api, make_site, monkeypatch):
    site, url = make_site(), f"ftp://me:{SECRET}@127.0.0.1/images"

    def down(*_):
        raise RuntimeError(f"cannot reach {url}") from OSError(url)

    monkeypatch.setattr(Feed, "arrivals", down)
    state = monitor_flow(site.path, return_state=True)

    assert state.is_failed()
    assert "cannot reach ftp://127.0.0.1/images" in state.message
    stored = stored_about(prefect_api, state)
    assert [run["run_count"] for run in stored["tasks"] if run["name"].startswith("pull")] == [3]
    assert SECRET not in json.dumps(stored)


def test_one_monitor_fails_at_once_and_the_other_still_runs(prefect_api, make_site):
    site = make_site()
    site.add(20)
    broken = '[monitors.broken]\nsource = "typo"\nreference = "line.ref"\nwindow = 20\n'
    site.path.write_text(broken + site.path.read_text())

    state = monitor_flow(site.path, return_state=True)

    with pytest.raises(DriftguardError, match=r"broken: .*typo"):
        state.result()
    assert [window["monitor"] for window in site.history()] == [site.name]
    assert {run["run_count"] for run in stored_about(prefect_api, state)["tasks"]} == {1}


def test_a_busy_monitor_is_left_alone(prefect_api, make_site):
    site = make_site()
    site.add(20)
    with Ledger(site.config.ledger) as ledger, ledger.lock(site.name):
        assert monitor_flow(site.path) == []
    assert site.history() == []


def test_the_server_knows_the_block_and_a_flow_can_run_it(prefect_api, make_site):
    assert prefect_api.get("block_types/slug/driftguard-monitor")["name"] == "Driftguard Monitor"
    site = make_site()
    site.add(20)
    MonitorBlock(config=str(site.path), monitor=site.name).save(site.name)

    windows = flow(lambda: MonitorBlock.load(site.name).run(), name="theirs")()

    assert [window["status"] for window in windows] == ["ok"]


def test_importing_is_light_and_turns_telemetry_off(monkeypatch):
    monkeypatch.delenv("DO_NOT_TRACK")
    monkeypatch.delenv("PREFECT_SERVER_ANALYTICS_ENABLED")
    program = """
import os, sys
from driftguard.pipeline import GateClosed, MonitorBlock, drift_gate, monitor_flow
from prefect.settings import get_current_settings
assert not {"torch", "evidently"} & set(sys.modules)
assert os.environ["DO_NOT_TRACK"] == "1" and not get_current_settings().server.analytics_enabled
"""
    subprocess.run([sys.executable, "-c", program], check=True)


def stored_about(api, state):
    """All that the server keeps of a finished flow run."""
    run_id = str(state.state_details.flow_run_id)

    def tasks():
        runs = api.find("task_runs", flow_runs={"id": {"any_": [run_id]}})
        done = all(run["state_type"] in ("COMPLETED", "FAILED") for run in runs)
        return done and any(run["name"].startswith("publish") for run in runs) and runs

    def logs():
        lines = api.find("logs", logs={"flow_run_id": {"any_": [run_id]}})
        ended = any("Finished" in line["message"] and not line["task_run_id"] for line in lines)
        return ended and lines

    return {
        "run": api.get(f"flow_runs/{run_id}"),
        "tasks": eventually(tasks),
        "logs": eventually(logs),
    }
