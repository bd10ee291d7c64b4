"""What people are told, and when."""

import os

import numpy as np
import pytest
from PIL import ImageEnhance

from driftguard.monitoring.actions import Actions
from driftguard.monitoring.alerting import incidents
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.run import run_monitor
from driftguard.reference.reference import Reference
from tests.monitored_site import DAY, HOUR, MINUTE, NOON, Site
from tests.pictures import blurred, save_all, scenes
from tests.services import Webhook

pytestmark = pytest.mark.usefixtures("quick_publishing")

DRIFT = "Alert: line: image drift"
RECOVERY = "Resolved: line: the drift is over"


@pytest.fixture
def site(tmp_path, webhook):
    return Site(tmp_path, alerts=[webhook.url], silence="never")


def titles(webhook):
    """Of the messages since the last call."""
    found = [post["title"] for post in webhook.posts]
    webhook.posts.clear()
    return found


def quiet(site, action, *arguments):
    with Ledger(site.config.ledger) as ledger, ledger.begin() as session:
        action(session, "line", *arguments)


def test_an_incident_alerts_once_reminds_and_says_when_it_is_over(site, webhook):
    site.configure(remind="4h")
    for hours, blur, expected in [
        (0, False, []),
        (1, True, [DRIFT]),
        (2, True, []),
        (5, True, ["Reminder: line: image drift"]),
        (6, False, []),
        (7, False, [RECOVERY]),
        (20, False, []),
    ]:
        site.add(10, blur=blur)
        site.run(NOON + hours * HOUR)
        assert titles(webhook) == expected, hours


def test_a_message_has_the_monitor_segment_size_cause_and_report(tmp_path, webhook):
    top = {"report_url": "https://reports.example/drift/"}
    site = Site(tmp_path, top, segments=["east", "west"], alerts=[webhook.url])
    site.add(10, "west", blur=True)
    (window,) = site.run().windows
    (post,) = webhook.posts
    assert post["title"] == "Alert: line / west: image drift"
    for part in (
        "Monitor: line",
        "Segment: west",
        f"effect {window.result.effect:.2f}",
        f"Likely cause: {window.result.causes[0].kind}",
        "https://reports.example/drift/line/000001.html",
    ):
        assert part in post["message"]


def test_segments_that_fail_together_share_a_message(tmp_path, webhook):
    site = Site(tmp_path, segments=["a", "b", "c"], alerts=[webhook.url])
    for segment in "abc":
        site.add(10, segment, blur=segment != "b")
    site.run()
    (post,) = webhook.posts
    assert post["title"] == "Alert: line / 2 segments: image drift"
    assert [f"Segment: {name}" in post["message"] for name in "abc"] == [True, False, True]


def test_a_failed_delivery_is_retried_for_its_channel_alone_and_in_order(site, webhook):
    with Webhook().listening() as flaky:
        site.configure(alerts=[flaky.url + "secret-token", webhook.url], remind="1h")
        flaky.failing = True
        site.add(10, blur=True)
        (warning,) = site.run(NOON).warnings
        assert "alerts[0]" in warning
        site.run(NOON + 2 * HOUR)
        site.add(20)
        site.run(NOON + 2 * HOUR + MINUTE)
        assert titles(webhook) == [DRIFT, "Reminder: line: image drift", RECOVERY]
        assert len(flaky.refused) == 3
        flaky.failing = False
        site.run(NOON + 3 * HOUR)
        assert (titles(flaky), titles(webhook)) == ([DRIFT, RECOVERY], [])
    stored = b"".join(path.read_bytes() for path in site.state.rglob("*") if path.is_file())
    assert b"secret-token" not in stored + warning.encode()


def test_alerts_are_retried_even_by_a_pass_that_fails(site, webhook):
    webhook.failing = True
    site.add(10, blur=True)
    site.run()
    webhook.failing = False
    site.configure(source="gone")
    assert run_monitor(site.config, "line").error
    assert titles(webhook) == [DRIFT]


def test_a_corrected_channel_gets_what_the_mistyped_one_could_not(site, webhook):
    site.configure(alerts=["${NO_SUCH_VARIABLE}"])
    site.add(10, blur=True)
    assert "NO_SUCH_VARIABLE is not set" in site.run().warnings[0]
    site.configure(alerts=[webhook.url])
    site.run()
    assert titles(webhook) == [DRIFT]


def test_acknowledging_stops_reminders_but_not_the_all_clear(site, webhook):
    site.add(10, blur=True)
    site.run(NOON)
    with Ledger(site.config.ledger) as ledger:
        Actions(ledger, site.config, site.config.monitor("line")).acknowledge()
    site.run(NOON + 3 * DAY)
    site.add(20)
    site.run(NOON + 4 * DAY)
    assert titles(webhook) == [DRIFT, RECOVERY]


def test_a_snooze_holds_an_alert_back_until_it_ends(site, webhook):
    quiet(site, incidents.snooze, None, NOON + 2 * HOUR)
    site.add(10, blur=True)
    assert site.run(NOON).incidents[0].muted
    assert titles(webhook) == []
    site.run(NOON + 2 * HOUR)
    assert titles(webhook) == [DRIFT]


def test_trial_mode_records_and_pages_nobody(site, webhook):
    site.configure(trial=True)
    site.add(10, blur=True)
    changes = site.run(NOON).incidents
    site.add(20)
    changes += site.run(NOON + 2 * DAY).incidents
    assert [(change.event, change.muted) for change in changes] == [
        ("opened", True),
        ("closed", True),
    ]
    assert site.history()[0]["alerting"]
    site.configure(trial=False)
    site.run(NOON + 3 * DAY)
    assert titles(webhook) == []


def test_with_no_channel_an_orchestrator_still_hears_of_both_ends(site):
    site.configure(alerts=[])
    site.add(10, blur=True, at=NOON)
    site.add(20, at=NOON + HOUR)
    changes = site.run(NOON + 2 * HOUR).incidents
    assert [(change.event, change.muted) for change in changes] == [
        ("opened", False),
        ("closed", False),
    ]


def test_silence_counts_working_hours_only(site, webhook):
    site.configure(silence="3h", working_hours="Mon-Fri 08:00-18:00", timezone="Europe/Berlin")
    friday_at_five = NOON + 4 * DAY + 4 * HOUR
    site.add(1)
    site.run(friday_at_five)
    monday_at_eight = friday_at_five + 2 * DAY + 15 * HOUR
    site.run(monday_at_eight + 119 * MINUTE)
    assert titles(webhook) == []
    site.run(monday_at_eight + 2 * HOUR)
    assert "since 2026-03-06 17:00 CET" in webhook.posts[0]["message"]
    site.add(1)
    site.run(monday_at_eight + 3 * HOUR)
    assert titles(webhook) == [
        "Alert: line: no new images",
        "Resolved: line: images are arriving again",
    ]


def test_one_silent_camera_is_named(tmp_path, webhook):
    site = Site(tmp_path, segments=["east", "west"], alerts=[webhook.url])
    site.run(NOON)
    site.add(1, "east")
    site.run(NOON + DAY)
    assert titles(webhook) == ["Alert: line / west: no new images"]


def test_a_jump_in_unreadable_files_alerts_and_one_bad_file_does_not(site, webhook):
    site.configure(window=1000)
    for step, (good, bad, expected) in enumerate(
        [
            (12, 1, []),
            (4, 12, ["Alert: line: unreadable files"]),
            (12, 0, ["Resolved: line: files are readable again"]),
        ]
    ):
        site.add(good)
        for index in range(bad):
            (site.incoming / f"empty-{step}-{index}.jpg").touch()
        site.run(NOON + step * HOUR)
        site.run(NOON + step * HOUR + MINUTE)
        told = "".join(post["message"] for post in webhook.posts)
        assert titles(webhook) == expected, step
        assert ("empty-1-0.jpg: " in told) == ("driftguard unreadable" in told) == (step == 1)


def test_passes_that_keep_failing_raise_an_alert(site, webhook):
    site.configure(source="gone")
    for expected in ([], [], ["Alert: line: the monitor is failing"], []):
        assert run_monitor(site.config, "line").error
        assert titles(webhook) == expected
    site.configure(source="incoming")
    site.run()
    assert titles(webhook) == ["Resolved: line: the monitor works again"]


@pytest.mark.filterwarnings("ignore:With only")
def test_windows_that_prove_nothing_alone_alert_together(site, webhook):
    site.configure(false_alert_every=1000, window=5)
    Reference.build(scenes(24, 1)).save(site.folder / "line.ref")  # too small for one to be gross
    site.add(5, blur=True)
    site.run()
    assert titles(webhook) == []
    site.add(15, blur=True)
    site.run()
    assert "in the latest 5 images" not in webhook.posts[0]["message"]
    assert titles(webhook) == [DRIFT]
    assert site.sql("SELECT faint FROM segments") == [(True,)]


def test_a_reference_that_follows_the_daylight_is_calm_at_dusk_and_sees_a_fault_at_once(tmp_path):
    def frames(start, count):
        light = 0.8 + 0.2 * np.sin(np.arange(start, start + count) * 2 * np.pi / 120)
        return [
            ImageEnhance.Brightness(scene).enhance(float(factor))
            for scene, factor in zip(scenes(count, start, (48, 48)), light, strict=True)
        ]

    site = Site(tmp_path, window=30, false_alert_every=1000, min_effect=0.05)
    Reference.build(frames(0, 360), ordered=True).save(tmp_path / "line.ref")
    save_all(frames(435, 30), site.incoming, "dusk")
    save_all(list(map(blurred, frames(465, 30))), site.incoming, "fault")
    site.run()
    assert [(w["calibration"], w["status"], w["alerting"]) for w in site.history()] == [
        ("time_order", "ok", False),
        ("time_order", "drift", True),
    ]


def test_windows_that_keep_going_without_a_verdict_raise_an_alert(site, webhook):
    site.configure(pattern="{group}-*.png", window=20)
    for expected in ([], [], ["Alert: line: windows without a verdict"]):
        site.add(20)  # all of one group
        site.run()
        assert titles(webhook) == expected
    for _ in range(5):
        site.add(4)
    site.run()
    assert titles(webhook) == ["Resolved: line: windows have verdicts again"]


def test_mostly_unreadable_windows_have_no_verdict_and_raise_one_alert(site, webhook):
    site.configure(window="1h", settle="0s")
    for hour in range(4):
        for path in site.add(50, at=NOON + hour * HOUR)[20:]:
            path.write_bytes(b"")
            os.utime(path, ((NOON + hour * HOUR).timestamp(),) * 2)
        site.run(NOON + (hour + 1) * HOUR)
    assert {window["status"] for window in site.history()} == {"insufficient_data"}
    assert titles(webhook) == ["Alert: line: unreadable files"]
