"""`driftguard.pipeline`, its events, and `serve`."""

import os
import signal
import time
import uuid

import pytest
from prefect import flow
from prefect.blocks.notifications import CustomWebhookNotificationBlock
from prefect.blocks.system import Secret

from driftguard import DriftguardError, Reference
from driftguard.pipeline import GateClosed, MonitorBlock, drift_gate, monitor_flow
from tests import services
from tests.pipeline.shared_server import DRIFTGUARD
from tests.release import fields

pytest_plugins = ["tests.pipeline.shared_server"]


@pytest.fixture
def name():
    """Tells this test's events from those of others on the same server."""
    return f"line-{uuid.uuid4().hex[:8]}"


def test_a_pass_returns_records_and_emits_events(prefect_api, make_plant, name):
    plant = make_plant(monitors=(name, "other"), segments=("east",), window="1h")
    for count, blur in ((3, False), (20, True), (20, False), (20, False)):
        plant.add(count, "east", blur=blur)

    records = monitor_flow(plant.config, name)

    statuses = ["insufficient_data", "drift", "ok", "ok"]
    shared = fields.VERDICT - {"n_skipped"} | {"monitor", "segment", "window", "start", "end"}
    for record, window, status in zip(records, plant.history(), statuses, strict=True):
        assert fields.holds(record, {key: window[key] for key in shared | {"alerting"}})
        assert fields.holds(record, {"status": status, "n_skipped": 0})
        assert record["report"] == f"file://{window['report']}"

    events = prefect_api.events(f"driftguard.monitor.{name}", 6)
    assert {event["resource"]["driftguard.segment"] for event in events} == {"east"}
    windows = [event for event in events if event["event"].startswith("driftguard.window.")]
    windows.sort(key=lambda event: event["payload"]["window"])
    assert [event["event"] for event in windows] == [f"driftguard.window.{s}" for s in statuses]
    assert fields.holds([event["payload"] for event in windows], records)
    by_name = {event["event"]: event for event in events}
    opened, closed = (by_name[f"driftguard.incident.{each}"] for each in ("opened", "closed"))
    for event in (opened, closed):
        labels = {"driftguard.kind": "drift", "driftguard.muted": "false"}
        assert fields.holds(event["resource"], labels)
        assert fields.holds(event["payload"], {"monitor": name, "segment": "east", "kind": "drift"})
        assert event["payload"]["detail"]
    assert opened["payload"]["incident"] == closed["payload"]["incident"]
    assert len(prefect_api.artifacts(f"driftguard-{name}")) == 1


def test_every_kind_of_incident_has_its_event_and_a_trial_mutes_it(prefect_api, make_plant, name):
    plant = make_plant(monitors=(name,), segments=("east",), window="1h", trial=True, settle="0s")
    for _ in range(13):
        plant.add(4, "east")
    for number in range(30):
        (plant.incoming / "east" / f"broken-{number}.png").write_bytes(b"not an image")
    plant.add(1, "north")
    monitor_flow(config=str(plant.config))
    plant.configure(silence="1s")
    time.sleep(1)
    monitor_flow(config=str(plant.config), monitor=name)
    plant.configure(reference="absent.ref")
    plant.run(exits=1)
    plant.run(exits=1)
    with pytest.raises(DriftguardError):
        monitor_flow(plant.config)

    events = prefect_api.events(f"driftguard.monitor.{name}", 13 + 5)
    opened = [each["resource"] for each in events if each["event"] == "driftguard.incident.opened"]
    kinds = {"no_verdict", "unreadable", "unknown_segment", "silence", "failure"}
    assert {labels["driftguard.kind"] for labels in opened} == kinds
    assert {labels["driftguard.muted"] for labels in opened} == {"true"}


def test_a_block_runs_every_monitor_or_one(prefect_api, make_plant, name):
    plant = make_plant(monitors=(name, "other"))
    plant.add()
    one = MonitorBlock(config=str(plant.config), monitor="other")
    assert [record["monitor"] for record in one.run()] == ["other"]
    assert [record["monitor"] for record in MonitorBlock(config=str(plant.config)).run()] == [name]


def test_the_gate_opens_for_ok_alone(prefect_api, reference, files, name, tmp_path):
    own = Reference.build(reference.scores, groups=[f"{name}-{row}" for row in range(80)])
    own.save(tmp_path / "own.ref")

    @flow
    def gated():
        results = [drift_gate(files / "usual", str(tmp_path / "own.ref"), alpha=0.02)]
        for folder in ("blurred", "few"):
            with pytest.raises(GateClosed) as closed:
                drift_gate(images=files / folder, reference=own)
            results.append(closed.value.result)
        return results

    results = gated()

    assert [result.status for result in results] == ["ok", "drift", "insufficient_data"]
    assert results[0].alpha == 0.02
    events = prefect_api.events(f"driftguard.reference.{own.info.id}", 3)
    for event, result in zip(events, results, strict=True):
        verdict = result.to_dict() | {"n_skipped": len(result.skipped)}
        assert event["event"] == f"driftguard.gate.{result.status}"
        assert fields.holds(event["payload"], {key: verdict[key] for key in fields.VERDICT})


def test_channels_may_be_kept_in_prefects_blocks(prefect_api, make_plant, webhook, name):
    Secret(value=webhook.url).save(name)
    CustomWebhookNotificationBlock(
        name=name, url=webhook.http_url, json_data={"from": "block", "text": "{{body}}"}
    ).save(name)
    plant = make_plant(alerts=[f"${{secret/{name}}}", f"block:custom-webhook/{name}"])
    plant.command("alerts test")
    assert [post.get("from") for post in webhook.posts] == [None, "block"]


def test_serve_schedules_each_monitor_and_starts_the_dashboard(prefect_api, make_plant, name):
    schedules = {
        f"{name}-a": ("", {"interval": 300}),
        f"{name}-b": ('interval = "1h"', {"interval": 3600}),
        f"{name}-c": ('cron = "0 3 * * *"', {"cron": "0 3 * * *", "timezone": "Asia/Tokyo"}),
    }
    plant = make_plant(monitors=schedules, timezone="Asia/Tokyo")
    for monitor, (key, _) in schedules.items():
        plant.config.write_text(
            plant.config.read_text().replace(f"{monitor}]", f"{monitor}]\n{key}")
        )
    port, deployments = services.free_port(), "deployments/name/driftguard"
    flags = [f"--prefect-port={services.free_port()}", f"--evidently-port={port}"]

    with services.running(
        [*DRIFTGUARD, "serve", plant.config, *flags],
        lambda: services.answers(f"{prefect_api.url}/{deployments}/{name}-c"),
        start_new_session=True,
    ) as server:
        has_dashboard = services.answers(f"http://{services.HOST}:{port}/api/version")
        os.killpg(server.pid, signal.SIGKILL)  # with the passes that it has begun

    assert has_dashboard
    for monitor, (_, schedule) in schedules.items():
        parameters = {"config": str(plant.config), "monitor": monitor}
        promised = {"parameters": parameters, "schedules": [{"schedule": schedule}]}
        assert fields.holds(prefect_api.get(f"{deployments}/{monitor}"), promised)
