"""One incident at the on-call service for each of ours, which its end resolves."""

import re
import uuid
from datetime import timedelta

import pytest
from prefect.blocks.notifications import OpsgenieWebhook, PagerDutyWebHook
from typer.testing import CliRunner

from driftguard.cli.alerts import app
from driftguard.monitoring.alerting import on_call
from driftguard.monitoring.alerting.services import services_at
from tests.monitored_site import DAY, NOON
from tests.monitoring.newsroom import CONSOLE, Newsroom
from tests.monitoring.vendors import GENIE_KEY, OPSGENIE, PAGERDUTY, ROUTING_KEY

PAGERDUTY_BLOCK, OPSGENIE_BLOCK = "block:pager-duty-webhook/a", "block:opsgenie-webhook/a"
SPLUNK = "splunk://route@key"
STOOD_IN_FOR = [PAGERDUTY, PAGERDUTY_BLOCK, OPSGENIE, OPSGENIE_BLOCK, f"jira://{GENIE_KEY}", SPLUNK]
# With the field that holds the key, and what only a resolving request holds.
OTHERS = {
    "pagertree://int_abcdefgh": ("id", "resolve"),
    "signl4://secret?status=new": ("X-S4-ExternalID", "resolved"),
    "ilert://il1api0123456789abcdef": ("alertKey", "RESOLVE"),
    "firehydrant://token0123456789": ("idempotency_key", "CLOSED"),
    "incidentio://01ABCDEFGH/token0123456789": ("deduplication_key", "resolved"),
    "squadcast://0123456789abcdef": ("event_id", "resolve"),
    f"goalerts://goalert.test/{uuid.UUID(int=1, version=4)}": ("dedup", "close"),
}


@pytest.fixture(autouse=True)
def on_call_blocks(blocks, vendors):
    blocks["pager-duty-webhook/a"] = PagerDutyWebHook(
        integration_key=ROUTING_KEY, api_key="key", custom_details={"site": "north"}
    )
    blocks["opsgenie-webhook/a"] = OpsgenieWebhook(apikey=GENIE_KEY, target_team=["vision"])


@pytest.mark.parametrize("channel", STOOD_IN_FOR)
def test_each_segment_has_one_incident_until_its_own_end(tmp_path, vendors, channel):
    room = Newsroom(tmp_path, channel)
    room.drift("east", "west")
    room.deliver()
    east, west = vendors.open
    room.drift("west", cause="noise", worse=True)
    with room.incidents(after=2 * DAY) as incidents:
        incidents.ease("drift", "west", "Over: noise.")
    with room.incidents(after=2 * DAY) as incidents:
        incidents.remind()
    room.deliver()
    assert {key: len(events) for key, events in vendors.open.items()} == {east: 2, west: 2}

    room.recover("west")
    room.deliver()
    assert list(vendors.open) == [east]
    room.recover("east", to_notice=True)
    room.drift("west")
    room.deliver()
    assert (set(vendors.resolved), len(vendors.open)) == ({east, west}, 1)
    assert west not in vendors.open


@pytest.mark.parametrize("channel", OTHERS)
def test_other_services_resolve_by_the_key_that_they_opened_with(tmp_path, vendors, channel):
    room, (key, resolving) = Newsroom(tmp_path, channel), OTHERS[channel]
    room.drift("east", "west")
    room.deliver()
    room.recover("west")
    room.drift("north", severity="notice")
    room.deliver()
    east, west, end = (request.json for request in vendors.requests)
    assert east[key] != west[key] == end[key]
    assert [resolving in event.values() for event in (west, end)] == [False, True]


def test_every_on_call_service_is_tested_and_has_the_attributes_that_we_set():
    urls = [url for url in (*STOOD_IN_FOR, *OTHERS) if not url.startswith("block:")]
    found = {type(each).__name__[6:]: each for url in urls for each in services_at(url)}
    assert set(found) == set(on_call.SERVICES)
    for name, attributes in on_call.SERVICES.items():
        assert {attributes.key, "action", *attributes.calm} <= set(vars(found[name]))


@pytest.mark.parametrize("channel", [PAGERDUTY, PAGERDUTY_BLOCK])
def test_a_page_is_critical_and_links_to_its_incident(tmp_path, vendors, channel):
    room = Newsroom(tmp_path, channel)
    room.drift("east")
    room.deliver()
    ((event,),) = vendors.open.values()
    payload = event["payload"]
    assert (payload["severity"], event["links"]) == (
        "critical",
        [{"href": f"{CONSOLE}/incidents/1"}],
    )
    assert payload["summary"].startswith("Alert: line / east: image drift")
    assert "Likely cause: blur" in payload["custom_details"]["message"]
    assert ("site" in payload["custom_details"]) == (channel == PAGERDUTY_BLOCK)


def test_a_notice_is_never_critical_and_ends_when_a_page_takes_its_place(
    tmp_path, vendors, webhook
):
    pagerduty = f"{PAGERDUTY}?severity=critical"
    room = Newsroom(tmp_path, notices=[pagerduty, f"{OPSGENIE}?priority=1", webhook.url])
    room.drift("east", severity="notice")
    room.deliver()
    alert, event = (each.json for each in sorted(vendors.requests, key=lambda each: each.host))
    assert (event["payload"]["severity"], alert["priority"]) == ("info", "P5")
    room.recover("east", silent=True)
    assert [room.deliver().sent, room.deliver().sent] == [2, 0]
    assert (vendors.open, len(webhook.posts), room.queued()) == ({}, 1, 0)


@pytest.mark.parametrize("channel", [PAGERDUTY, PAGERDUTY_BLOCK, OPSGENIE_BLOCK])
def test_the_end_of_an_incident_that_was_opened_without_a_key_opens_none(
    tmp_path, vendors, channel
):
    room = Newsroom(tmp_path, channel)
    room.drift("east")
    room.deliver()
    vendors.open.clear()
    room.recover("east")
    assert (room.deliver().sent, vendors.open) == (1, {})


def test_two_ledgers_share_no_key(tmp_path, vendors):
    for index in range(2):
        room = Newsroom(tmp_path / str(index), PAGERDUTY, now=NOON + timedelta(microseconds=index))
        room.drift("east")
        room.deliver()
    assert len(vendors.open) == 2


@pytest.mark.parametrize(
    "channel", [f"{PAGERDUTY}?dedup=mine", f"{OPSGENIE}?alias=mine", f"{SPLUNK}/mine"]
)
def test_a_users_own_key_is_resolved_with_the_last_incident(tmp_path, vendors, channel):
    room = Newsroom(tmp_path, channel)
    room.drift("east", "west")
    room.deliver()
    room.recover("east")
    room.deliver()
    assert CliRunner().invoke(app, ["test", str(room.path)]).exit_code == 0
    assert {key: len(events) for key, events in vendors.open.items()} == {"mine": 2}
    room.recover("west")
    room.deliver()
    assert vendors.open == {}


@pytest.mark.parametrize("channel", STOOD_IN_FOR[:4])
def test_a_test_message_arrives_and_is_resolved(tmp_path, vendors, channel):
    result = CliRunner().invoke(app, ["test", str(Newsroom(tmp_path, channel).path)])
    assert (result.exit_code, "sent, and resolved" in result.output) == (0, True)
    assert (vendors.open, len(vendors.resolved)) == ({}, 1)
    assert not re.search("critical|P[1-4]", str(vendors.resolved))


@pytest.mark.parametrize("channel", [PAGERDUTY, OPSGENIE_BLOCK])
def test_what_is_answered_with_429_stays_queued(tmp_path, vendors, channel):
    room = Newsroom(tmp_path, channel)
    room.drift("east", "west")
    room.deliver()
    room.recover("east", "west")
    vendors.allowance = 1
    (failure,) = room.deliver(failures=1).failures
    assert room.queued() == 1
    assert "HTTP 429" in failure
    assert ROUTING_KEY not in failure and GENIE_KEY not in failure
    vendors.allowance = 1
    room.deliver()
    assert (vendors.open, len(vendors.resolved)) == ({}, 2)
