"""Who hears of what: pages, notices, and faults on top of each other."""

import shutil

import pytest
from PIL import Image

from driftguard import DriftguardError, Reference
from driftguard.monitoring.alerting import incidents
from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.ledger.database import Ledger
from tests.monitored_site import DAY, HOUR, NOON, Site
from tests.pictures import blurred, save_all
from tests.release.commands import FIXTURES
from tests.release.pictures import camera
from tests.services import Webhook

pytestmark = pytest.mark.usefixtures("quick_publishing")


@pytest.fixture
def site(tmp_path, webhook):
    return Site(tmp_path, alerts=[webhook.url], silence="never", window=20)


def types(webhook):
    """Of the messages since the last call."""
    found = [post["type"] for post in webhook.posts]
    webhook.posts.clear()
    return found


def gauges(site):
    lines = (site.state / "driftguard.prom").read_text().splitlines()
    return [float(line.split()[-1]) for line in lines if line.startswith("driftguard_open_")]


def black(count):
    return [Image.new("RGB", (96, 72), (shade % 3,) * 3) for shade in range(count)]


def test_a_notice_is_an_incident_with_no_reminders(site, webhook):
    site.configure(page_on=["blank"])
    site.add(20, blur=True)
    (change,) = site.run(NOON).incidents
    site.add(20, blur=True)
    site.run(NOON + 5 * DAY)
    assert (change.severity, types(webhook), gauges(site)) == ("notice", ["info"], [1, 0])
    assert {(w["severity"], w["alerting"]) for w in site.history()} == {("notice", True)}


def test_a_notice_turns_into_a_page_with_one_message(site, webhook):
    site.configure(page_on=["blank"])
    site.add(40, blur=True)
    site.run(NOON)
    save_all(black(20), site.incoming, "black")
    site.run(NOON + HOUR)
    assert "Likely cause: blank" in webhook.posts[-1]["message"]
    assert (types(webhook), gauges(site)) == (["info", "failure"], [1, 1])


def test_a_page_that_leaves_a_notice_behind_is_no_all_clear(site, webhook):
    site.configure(page_on=["blank"])
    Reference.build(camera(range(160)), ordered=True).save(site.folder / "line.ref")
    soft = [*map(blurred, camera(range(160, 240)))]
    for number, frames in enumerate([soft[:20], black(20), soft[20:]]):
        save_all(frames, site.incoming, f"part-{number}")
        site.run()
    assert webhook.posts[-1]["title"].endswith("the fault is over, but the images still differ")
    assert (types(webhook), gauges(site)) == (["info", "failure", "success"], [1, 0])
    assert len(site.sql("SELECT DISTINCT drift_started FROM windows WHERE number > 1")) == 1


def test_notices_go_to_their_own_channels_or_to_none(site, webhook):
    with Webhook().listening() as chat:
        site.configure(page_on=["blank"], notices=[])
        site.add(20, blur=True)
        site.run()
        site.configure(notices=[chat.url])
        site.run()
        assert (types(webhook), types(chat)) == ([], ["info"])
        save_all(black(20), site.incoming, "black")
        site.run()
        assert (types(webhook), types(chat)) == (["failure"], [])


@pytest.mark.parametrize(
    "setting", ["pagerduty://abc@def", "${ON_CALL}", "block:opsgenie-webhook/a"]
)
def test_a_channel_that_wakes_people_gets_pages_alone(site, monkeypatch, setting):
    sent = []
    monkeypatch.setenv("ON_CALL", "pagerduty://abc@def")
    monkeypatch.setattr(Channel, "send", lambda _, message: sent.append(message.level))
    site.configure(alerts=[setting], page_on=["blank"])
    site.add(20, blur=True)
    assert site.run().n_messages == 0
    save_all(black(20), site.incoming, "black")
    site.run()
    assert sent == ["failure"]


def test_an_unknown_kind_to_page_on_is_refused(site):
    site.configure(page_on=["blurry"])
    with pytest.raises(DriftguardError, match=r"page_on.*'blurry'.*blur, noise"):
        site.run()


def test_a_second_fault_pages_although_the_first_was_acknowledged_and_snoozed(site, webhook):
    site.add(40, blur=True)
    site.run(NOON)
    with Ledger(site.config.ledger) as ledger, ledger.begin() as session:
        incidents.open_incidents(session, "line")[0].acknowledged = NOON
        incidents.snooze(session, "line", None, NOON + 2 * HOUR)
    save_all(black(20), site.incoming, "black")
    assert [change.event for change in site.run(NOON + HOUR).incidents] == ["worsened"]
    assert types(webhook) == ["failure"]
    site.run(NOON + 2 * HOUR)
    assert "Likely cause: blank" in webhook.posts[0]["message"]
    site.run(NOON + 3 * HOUR)
    assert types(webhook) == ["failure"]


def test_a_cameras_faults_each_page_once_and_end(site, webhook):
    Reference.build(camera(range(320)), ordered=True).save(site.folder / "line.ref")
    story = [
        ("healthy", []),
        ("blurred", ["failure"]),
        ("blurred", []),
        ("black", ["failure"]),
        ("black", []),
        ("blurred", []),
        ("blurred", ["info"]),
        ("healthy", []),
        ("healthy", ["success"]),
    ]
    for number, (state, expected) in enumerate(story):
        frames = camera(range(320 + 20 * number, 340 + 20 * number))
        frames = {"healthy": frames, "blurred": [*map(blurred, frames)], "black": black(20)}[state]
        save_all(frames, site.incoming, f"window-{number}")
        site.run()
        assert types(webhook) == expected, (number, state)


def test_a_cameras_fault_from_before_an_upgrade_is_no_news_and_hides_no_other(site, webhook):
    def send(number, change):
        frames = camera(range(160 + 20 * number, 180 + 20 * number))
        save_all(change(frames), site.incoming, f"window-{number}")
        site.run()
        return types(webhook)

    shutil.copy(FIXTURES / "camera-1.ref", site.folder / "line.ref")
    assert send(0, lambda frames: [*map(blurred, frames)]) == ["failure"]
    site.sql("UPDATE segments SET faults = NULL, shift = 'page' RETURNING name")  # as migrated
    for number in (1, 2):
        assert send(number, lambda frames: [*map(blurred, frames)]) == []
    assert send(3, lambda frames: black(len(frames))) == ["failure"]
    assert [send(number, list) for number in (4, 5)] == [[], ["success"]]
