"""Delivery when channels fail, crawl or return, and when many segments break at once."""

import random
import subprocess
import sys
import threading
from datetime import timedelta

import pytest
from prefect.blocks import notifications
from sqlalchemy import event, text

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.delivery import deliver
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.ledger.database import Ledger
from driftguard.reporting.workspaces import open_project
from tests.monitored_site import DAY, HOUR, MINUTE
from tests.monitoring import vendors as at
from tests.monitoring.newsroom import CONSOLE, Newsroom
from tests.services import HOST, trickling_server

HOOK = "jsons://hooks.example.com/in"
CAMERAS = [f"camera-{index:03}" for index in range(300)]


def silence(room, *segments, over=False, after=MINUTE):
    with room.incidents(after) as incidents:
        for segment in segments:
            (incidents.close if over else incidents.open)("silence", segment, "No image.")


def test_a_channel_that_returns_gets_one_digest_of_what_matters(tmp_path, webhook):
    room = Newsroom(tmp_path, webhook.url)
    room.drift("north", "south")
    room.deliver()
    webhook.failing = True
    room.recover("north")
    for _ in range(10):
        room.now += HOUR
        room.drift("west")
        room.recover("west")
    room.drift("yard", severity="notice")
    room.drift("east")
    room.drift("east", cause="noise", worse=True)
    room.deliver(failures=1)
    webhook.failing = False
    assert (room.deliver().sent, room.queued()) == (1, 0)

    ordinary, digest = webhook.posts
    assert digest["title"] == "Alert: line: missed alerts: 2 still open, 11 over"
    assert (digest["type"], digest["event"], digest["severity"]) == ("failure", "digest", "page")
    assert set(digest) == set(ordinary) and digest["id"] == webhook.refused[0]["id"]
    assert [(each["segment"], each["event"]) for each in digest["incidents"][:4]] == [
        ("east", "opened"),
        ("yard", "opened"),
        ("north", "closed"),
        ("west", "closed"),
    ]
    said = digest["message"]
    assert said.index("Page: image drift\nSegment: east") < said.index("Notice: image drift")
    assert said.count("Likely cause") == 2 and "Likely cause: noise" in said
    assert said.endswith(
        "Resolved, the drift is over: north\nCame and went, image drift: west (10 times)"
    )


@pytest.mark.parametrize(
    ("outage", "types"), [(20 * MINUTE, ["failure", "success"] * 2), (DAY, ["success"])]
)
def test_only_a_long_outage_makes_a_digest(tmp_path, webhook, outage, types):
    room = Newsroom(tmp_path, webhook.url)
    for over in (False, True) * 2:
        silence(room, "east", over=over)
    room.now += outage
    room.deliver()
    assert [post["type"] for post in webhook.posts] == types


def test_on_call_is_not_woken_for_what_is_over_and_hears_the_end_of_what_it_knows(
    tmp_path, vendors
):
    room = Newsroom(tmp_path, at.PAGERDUTY)
    silence(room, "known")
    room.deliver()
    silence(room, "brief", "lasting")
    silence(room, "known", "brief", over=True)
    room.deliver()
    assert [request.json["event_action"] for request in vendors.requests[1:]] == [
        "trigger",
        "resolve",
    ]
    assert ("lasting" in vendors.texts[1], len(vendors.resolved), room.queued()) == (True, 1, 0)


def test_a_trigger_whose_answer_was_lost_is_resolved(tmp_path, vendors):
    room = Newsroom(tmp_path, at.PAGERDUTY)
    silence(room, "east")
    vendors.loses_answers = True
    room.deliver(failures=1)
    assert len(vendors.open) == 1
    vendors.loses_answers = False
    silence(room, "east", over=True)
    room.deliver()
    assert vendors.open == {}


def test_a_crowd_is_one_on_call_incident_until_its_last_member_recovers(tmp_path, vendors):
    room = Newsroom(tmp_path, at.PAGERDUTY)
    for wave in (CAMERAS[:1], CAMERAS[1:-3], CAMERAS[-3:]):  # of one pass
        silence(room, *wave, after=timedelta(0))
        assert room.deliver().sent == 1
    first, crowd = vendors.open
    assert vendors.texts[1].startswith("Alert: line / 296 segments: no new images")
    with room.incidents(after=DAY) as incidents:
        incidents.remind()
    assert room.deliver().sent == 2

    silence(room, *CAMERAS[:-1], over=True)
    room.deliver()
    assert (list(vendors.resolved), list(vendors.open)) == ([first], [crowd])
    room = Newsroom(tmp_path, f"{at.PAGERDUTY}?group=corrected", now=room.now)
    silence(room, CAMERAS[-1], over=True)
    room.deliver()
    assert (vendors.open, room.queued()) == ({}, 0)


@pytest.mark.parametrize("seed", range(4))
def test_on_call_ends_up_with_just_what_is_open_whatever_fails(
    tmp_path, vendors, monkeypatch, seed
):
    monkeypatch.setattr("driftguard.monitoring.alerting.triage.MAX_OWN_INCIDENTS", 2)
    chance, room = random.Random(seed), Newsroom(tmp_path, at.PAGERDUTY, remind="'2h'")

    def settle():
        vendors.allowance, vendors.loses_answers = float("inf"), False
        room.deliver()
        assert room.queued() == 0

    with Ledger(room.config.ledger) as ledger:
        for _ in range(25):
            room.now += chance.choice([timedelta(0), HOUR])
            with ledger.begin() as session:
                incidents = Incidents(session, room.monitor, room.now)
                for segment in chance.sample(CAMERAS[:6], chance.choice([1, 6])):
                    change = chance.choice([incidents.open, incidents.close, incidents.worsen])
                    change("drift", segment, "News.")
                incidents.remind()
            vendors.allowance = chance.choice([0, 0, 1, 9])
            vendors.loses_answers = chance.random() < 0.2
            deliver(ledger, room.config, room.monitor, room.now)
    settle()
    with room.incidents() as incidents:
        still_open = [row.id for row in incidents.all_open()]
    links = (f"{CONSOLE}/incidents/{number}\n" for number in still_open)
    assert all(repr(link)[1:-1] in str(vendors.open) for link in links)
    room.recover(*CAMERAS[:6])
    settle()
    assert vendors.resolved and vendors.open == {}


def test_what_does_not_fit_into_a_round_follows_in_the_next(tmp_path, vendors, monkeypatch):
    room = Newsroom(tmp_path, at.PAGERDUTY)
    silence(room, "a", "b")
    room.deliver()
    silence(room, "a", "b", over=True)
    silence(room, "c")
    monkeypatch.setattr("driftguard.monitoring.alerting.courier.ROUND_SECONDS", 0)
    assert [(room.deliver().sent, len(vendors.open)) for _ in range(4)] == [
        (1, 3),
        (1, 2),
        (1, 1),
        (0, 1),
    ]


@pytest.mark.parametrize("is_digest", [False, True])
def test_a_message_for_300_segments_is_short_enough_for_every_service(tmp_path, vendors, is_digest):
    channels = [at.TWILIO, at.DISCORD, f"{at.SLACK_HOOK}?blocks=yes", at.OPSGENIE, HOOK]
    room = Newsroom(tmp_path, *channels)
    with room.incidents() as incidents:
        for index, segment in enumerate(CAMERAS):
            incidents.open("drift", segment, f"Likely cause: {'blur' if index else 'blank'}. Why.")
    if is_digest:
        silence(room, "east")
        silence(room, "east", over=True, after=DAY)
    assert room.deliver().sent == len(channels)
    (post,) = (request.json for request in vendors.requests if request.path == "/in")
    assert len(post["incidents"]) >= 300 and len(post["message"].splitlines()) < 80
    assert is_digest or "Likely causes: blur in 299, blank in 1" in post["message"]
    assert all("300" in each and "blur" in each and CONSOLE in each for each in vendors.texts)


def test_a_failing_channel_is_tried_and_reported_once_in_a_pass(tmp_path, webhook):
    room, failed, webhook.failing = Newsroom(tmp_path, webhook.url), set(), True
    silence(room, "east")
    with Ledger(room.config.ledger) as ledger:
        calls = [deliver(ledger, room.config, room.monitor, room.now, failed) for _ in range(3)]
    assert ([len(each.failures) for each in calls], len(webhook.refused)) == ([1, 0, 0], 1)


def test_nothing_is_written_when_nothing_waits(tmp_path, webhook):
    room, statements = Newsroom(tmp_path, webhook.url, notices=[HOOK]), []
    with Ledger(room.config.ledger) as ledger:
        event.listen(
            ledger.engine, "before_cursor_execute", lambda *given: statements.append(given)
        )
        deliver(ledger, room.config, room.monitor, room.now)
    assert {given[2].split()[0] for given in statements} == {"SELECT"}


def test_every_alert_arrives_once_while_another_thread_writes_them(tmp_path, webhook):
    room = Newsroom(tmp_path, webhook.url)
    with Ledger(room.config.ledger) as ledger:

        def judge():
            for segment in CAMERAS[:40]:
                with ledger.begin() as session:
                    Incidents(session, room.monitor, room.now).open("silence", segment, "No image.")

        (judging := threading.Thread(target=judge)).start()
        while judging.is_alive():
            deliver(ledger, room.config, room.monitor, room.now)
    room.deliver()
    assert [each["segment"] for post in webhook.posts for each in post["incidents"]] == CAMERAS[:40]


def test_channels_that_trickle_are_given_up_and_hold_up_no_other(
    tmp_path, webhook, blocks, monkeypatch
):
    monkeypatch.setattr("driftguard.monitoring.alerting.refusal.SEND_SECONDS", 2)
    with trickling_server() as port:
        blocks["custom-webhook/a"] = notifications.CustomWebhookNotificationBlock(
            name="a", url=f"http://{HOST}:{port}/", json_data={"text": "{{body}}"}
        )
        slow = [
            f"json://{HOST}:{port}/",
            f"mailto://{HOST}:{port}?smtp={HOST}&from=a@example.com&to=b@example.com",
            "block:custom-webhook/a",
        ]
        room = Newsroom(tmp_path, *slow, webhook.url)
        silence(room, "east")
        failures = room.deliver(failures=3).failures
    assert all("did not finish its answer within 2 s" in failure for failure in failures)
    assert (len(webhook.posts), room.queued()) == (1, 3)


def test_the_process_ends_while_a_service_and_a_block_are_still_being_answered():
    program = """
import sys
from prefect.blocks.notifications import SlackWebhook
from driftguard.monitoring.alerting import blocks, channels, message, refusal
refusal.SEND_SECONDS = 0.3
blocks.load_block = lambda _: SlackWebhook(url=sys.argv[1])
for setting in (sys.argv[1], "block:slack-webhook/a"):
    try:
        channels.Channel.parse(setting).send(message.Message("Alert", "Blur", "failure"))
    except refusal.Overdue:
        print("overdue")
"""
    with trickling_server() as port:
        command = [sys.executable, "-c", program, f"json://{HOST}:{port}/"]
        done = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (done.returncode, done.stdout.split()) == (0, ["overdue"] * 2), done.stderr


def test_an_evidently_server_that_trickles_is_given_up(monkeypatch):
    monkeypatch.setattr("driftguard.reporting.workspaces.DEADLINE_SECONDS", 0.3)
    with trickling_server() as port, pytest.raises(DriftguardError, match="did not finish"):
        open_project(f"http://{HOST}:{port}", "line").exists()


def test_a_password_that_an_earlier_release_stored_in_a_link_is_not_sent(tmp_path, webhook):
    room = Newsroom(tmp_path, webhook.url, top="report_url = 'https://me:hush@r.test/drift'")
    room.drift("east", "west")
    with Ledger(room.config.ledger) as ledger, ledger.begin() as session:
        assert "hush" not in str(session.execute(text("SELECT detail FROM alerts")).all())
        session.execute(text("UPDATE alerts SET detail = replace(detail, '//', '//me:hush@')"))
    room.deliver()
    assert "hush" not in str(webhook.posts)
    assert webhook.posts[0]["incidents"][0]["report"] == "https://r.test/drift/line/000001.html"
