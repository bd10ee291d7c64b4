"""What a message holds when it arrives: its links, its cause, its fields and its pictures."""

import base64
import io
import re
import time
from pathlib import Path

import pytest
from PIL import Image
from prefect.blocks import notifications
from sqlalchemy import text
from typer.testing import CliRunner

from driftguard.cli.alerts import app
from driftguard.monitoring.ledger.database import Ledger
from tests.monitored_site import DAY, Site
from tests.monitoring import vendors as at
from tests.monitoring.newsroom import CONSOLE, PICTURES, Newsroom

HOOK = "jsons://hooks.example.com/in"
TELEGRAM, NTFY = "tgram://123456789:abcdefg_hijklmnop/12", "ntfy://cameras"
POWER = "default0a1b.2c.environment.api.powerplatform.com:443"
INVOKE = f"triggers/manual/paths/invoke?sp=%2Ftriggers%2Fmanual%2Frun&sv=1.0&sig={at.SIGNATURE}"
TEAMS = f"https://{POWER}/powerautomate/automations/direct/workflows/ab12/{INVOKE}&api-version=1"
FILES = {f"east-1-{name}.jpg": content for name, content in PICTURES.items()}


@pytest.fixture(autouse=True)
def chat_blocks(blocks, vendors):
    blocks["ms-teams-webhook/a"] = notifications.MicrosoftTeamsWebhook(url=TEAMS)
    blocks["slack-webhook/a"] = notifications.SlackWebhook(
        url="https://hooks.slack.com/services/T1/B2/c3"
    )
    blocks["discord-webhook/a"] = notifications.DiscordWebhook(
        webhook_id="1" * 20, webhook_token="t" * 64
    )
    blocks["twilio-sms/a"] = notifications.TwilioSMS(
        account_sid=f"AC{'a' * 32}",
        auth_token="b" * 32,
        from_phone_number="15550100100",
        to_phone_numbers=["15550100101"],
    )


def posts(vendors):
    return [request.json for request in vendors.requests]


@pytest.mark.usefixtures("quick_publishing")
def test_a_pass_sends_the_link_the_fields_and_real_pictures(tmp_path, webhook):
    top = {"console_url": CONSOLE, "console_token": "open-sesame"}
    site = Site(tmp_path, top, ["east"], alerts=[webhook.url], timezone="Asia/Tokyo")
    site.add(10, "east", blur=True)
    site.run()
    (post,) = webhook.posts
    assert f"Incident: {CONSOLE}/incidents/1" in post["message"].splitlines()[:4]
    assert re.findall(r"\d\d:\d\d (\w+)", post["message"]) == ["JST", "JST"]
    assert (post["causes"][0], post["window"]) == ("blur", 1)
    assert post["report"] == f"{CONSOLE}/reports/line/000001.html"
    pictures = [base64.b64decode(file["base64"]) for file in post["attachments"]]
    assert [Image.open(io.BytesIO(picture)).format for picture in pictures] == ["JPEG"] * 2
    assert "open-sesame" not in str(post)


@pytest.mark.parametrize("kind", ["silence", "failure", "unreadable"])
def test_every_kind_of_incident_links_to_the_console(tmp_path, vendors, kind):
    room = Newsroom(tmp_path, HOOK, at.TWILIO)
    with room.incidents() as incidents:
        incidents.open(kind, "", "It is broken. " * 100)
        incidents.close(kind, "", "It is mended.")
    room.deliver()
    hooked = [request.json["message"] for request in vendors.requests if request.path == "/in"]
    texts = hooked + vendors.texts
    assert [f"{CONSOLE}/incidents/1" in each[:160] for each in texts] == [True] * 4


def test_report_url_keeps_its_meaning_beside_the_console(tmp_path, vendors):
    room = Newsroom(tmp_path, HOOK, top=f"console_url = '{CONSOLE}'\nreport_url = 'https://r.test'")
    room.drift("east")
    room.deliver()
    (post,) = posts(vendors)
    assert post["link"] == f"{CONSOLE}/incidents/1"
    assert post["report"] == "https://r.test/line/000001.html" and post["report"] in post["message"]


@pytest.mark.parametrize(
    "channel",
    [
        TEAMS,
        TEAMS.replace("direct/", "direct/cu/08/").replace("invoke?", "invoke/?"),
        f"https://prod-05.westeurope.logic.azure.com:443/workflows/ab12/{INVOKE}",
        f"workflows://{POWER}/ab12/{at.SIGNATURE}?pa=yes",
        f"workflows://{POWER}/ab12/{at.SIGNATURE}",
        f"workflows://prod-05.westeurope.logic.azure.com/ab12/{at.SIGNATURE}",
        "block:ms-teams-webhook/a",
    ],
)
def test_teams_gets_a_card_with_links_that_open(tmp_path, vendors, channel):
    room = Newsroom(tmp_path, channel)
    room.drift("*east*[x]")
    room.deliver()
    (card,) = vendors.texts
    assert f"\n\n[Incident]({CONSOLE}/incidents/1)\n\nLikely cause: blur. " in card
    assert card.count(r"\*east\*\[x\]") == 2
    assert ("/cu/08/" in vendors.requests[0].path) == ("/cu/" in channel)


@pytest.mark.parametrize("console", [True, False])
@pytest.mark.parametrize("count", [1, 40])
def test_a_message_that_is_cut_keeps_its_cause_and_its_link(tmp_path, vendors, count, console):
    channels = [at.TWILIO, at.DISCORD, TEAMS, TELEGRAM, f"{at.SLACK_HOOK}?blocks=yes", NTFY]
    channels += ["block:twilio-sms/a", "block:discord-webhook/a", "block:slack-webhook/a"]
    channels += [at.PAGERDUTY, "splunk://route@key"] * (count == 1)
    top = f"{'console' if console else 'report'}_url = '{CONSOLE}'"
    room = Newsroom(tmp_path, *channels, top=top, alert_pictures="false")
    room.drift(*(f"{'süd & ' * 30}{index}" for index in range(count)))
    room.deliver()
    page = "line/000001.html" if not console else "incidents/1" if count == 1 else ""
    assert len(vendors.texts) == len(channels) and min(map(len, vendors.texts)) <= 160
    for each in vendors.texts:
        assert re.search(r"Likely\scause:\sblur", each), each
        assert re.search(rf"{CONSOLE}/{page}($|[\s)<])", each), each


def test_a_cut_message_names_every_segment_before_it_details_any(tmp_path, vendors):
    room = Newsroom(tmp_path, "block:twilio-sms/a")
    room.drift(*(segments := [f"camera-{index:02}" for index in range(60)]))
    room.deliver()
    assert re.findall(r"camera-\d+", vendors.texts[0]) == segments
    assert f"{CONSOLE}/incidents/1\nLikely cause: blur. The images" in vendors.texts[0]


def test_a_link_is_left_out_before_it_is_cut(tmp_path, vendors):
    room = Newsroom(tmp_path, at.TWILIO, top=f"console_url = '{CONSOLE}/{'x' * 150}'")
    room.drift("east")
    room.deliver()
    assert vendors.texts == ["Alert: line / east: image drift\r\nLikely cause: blur"]


@pytest.mark.parametrize("channel", [at.SLACK_HOOK, "block:slack-webhook/a"])
def test_slacks_rate_limit_holds_across_messages(tmp_path, vendors, monkeypatch, channel):
    monkeypatch.setattr("driftguard.monitoring.alerting.pacing.sleep", time.sleep)
    vendors.slack_interval = 1
    room = Newsroom(tmp_path, channel)
    room.drift("east")
    room.recover("east")
    assert room.deliver().sent == len(vendors.texts) == 2


def test_a_webhook_gets_fields_beside_the_users_own(tmp_path, vendors):
    room = Newsroom(tmp_path, f"{HOOK}?:team=vision&:kind=mine")
    room.drift("a@b")
    room.deliver()
    (post,) = posts(vendors)
    own = {
        "id": post["id"],
        "incident": 1,
        "segment": "a@b",
        "causes": ["blur"],
        "window": 1,
        "link": f"{CONSOLE}/incidents/1",
        "report": f"{CONSOLE}/reports/line/000001.html",
    }
    shared = {"monitor": "line", "event": "opened", "severity": "page", "type": "failure"}
    extras = {"team": "vision", "kind": "mine", "incidents": [own]}
    assert post | own | shared | extras == post
    assert CliRunner().invoke(app, ["test", str(room.path)]).exit_code == 0
    assert set(posts(vendors)[1]) == set(post)


def test_segments_share_one_post_which_lists_them_all(tmp_path, vendors):
    room = Newsroom(tmp_path, HOOK)
    room.drift(*(segments := [f"camera-{index}" for index in range(12)]))
    room.deliver()
    (post,) = posts(vendors)
    assert [post[name] for name in ("segment", "incident", "window")] == [None] * 3
    assert (post["causes"], post["link"]) == (["blur"], f"{CONSOLE}/")
    assert [each["segment"] for each in post["incidents"]] == segments
    assert post["message"].endswith("Also: camera-10, camera-11")


def test_only_a_repeated_message_has_the_same_id(tmp_path, vendors):
    room = Newsroom(tmp_path, HOOK)
    room.drift("east", "west")
    room.deliver()
    with Ledger(room.config.ledger) as ledger, ledger.begin() as session:
        session.execute(text("UPDATE alerts SET delivered = NULL"))  # as a crash leaves it
    room.drift("north")
    for _ in range(2):
        room.deliver()
        with room.incidents(after=DAY) as incidents:
            incidents.remind()
    room.deliver()
    first, again, *later = (post["id"] for post in posts(vendors))
    assert first == again and len({first, *later}) == 4


def test_a_receiver_that_wants_nothing_else_still_gets_its_alerts(tmp_path, vendors, blocks):
    blocks["custom-webhook/a"] = notifications.CustomWebhookNotificationBlock(
        name="a", url="https://hooks.example.com/strict", json_data={"text": "{{body}}"}
    )
    shaped = "jsons://hooks.example.com/strict?:message=text&:version=&:title=&:type=&:attachments="
    room = Newsroom(tmp_path, shaped, "block:custom-webhook/a")
    room.drift("east")
    room.deliver()
    assert ["Likely cause" in post["text"] for post in posts(vendors)] == [True, True]


def test_a_webhook_block_gets_the_fields_and_takes_no_name_for_a_placeholder(
    tmp_path, vendors, blocks
):
    blocks["custom-webhook/a"] = notifications.CustomWebhookNotificationBlock(
        name="a",
        url="https://hooks.example.com/{{token}}",
        json_data={"text": "{{subject}}: {{body}}", "kind": "mine"},
        secrets={"token": "hush"},
    )
    room = Newsroom(tmp_path, "block:custom-webhook/a", HOOK)
    room.drift("{{token}}")
    with room.incidents() as incidents:
        incidents.open("failure", "", "It fails.")
    room.deliver()
    vendors.requests.sort(key=lambda request: request.path)
    block, failure, hook, _ = posts(vendors)
    assert (block.pop("kind"), vendors.requests[0].path) == ("mine", "/hush")
    assert "hush" not in block.pop("text")
    assert hook | block == hook and block["segment"] == "{{token}}"
    assert (failure["segment"], failure["causes"]) == (None, [])


@pytest.mark.parametrize("channel", [at.SLACK_BOT, at.DISCORD, TELEGRAM, NTFY])
def test_a_chat_gets_before_and_after_or_else_the_text_once(tmp_path, vendors, channel):
    room = Newsroom(tmp_path, channel)
    room.drift("east")
    room.deliver()
    assert vendors.files == FILES
    vendors.takes_files = False
    vendors.texts.clear()
    room.drift("east", cause="noise", worse=True)
    room.deliver()
    assert sum("noise" in each for each in vendors.texts) == 1


def test_pictures_go_only_with_an_opening_or_a_worsening(tmp_path, vendors):
    room = Newsroom(tmp_path, HOOK)
    room.drift("../east")
    room.drift("../east", worse=True)
    room.deliver()
    with room.incidents(after=DAY) as incidents:
        incidents.remind()
    room.recover("../east")
    room.deliver()
    assert [len(post["attachments"]) for post in posts(vendors)] == [2, 2, 0, 0]
    assert posts(vendors)[0]["attachments"][0]["filename"] == "___east-1-before.jpg"


@pytest.mark.parametrize("why", ["keep_pixels", "alert_pictures", "missing", "refused"])
def test_an_alert_goes_without_its_pictures(tmp_path, vendors, why):
    room = Newsroom(tmp_path, HOOK, **({why: "false"} if "_" in why else {}))
    room.drift("east")
    vendors.takes_files = why != "refused"
    if why == "missing":
        Path(room.folder.picture(1, "before")).unlink()
        (after := Path(room.folder.picture(1, "after"))).unlink()
        after.mkdir()
    room.deliver()
    assert [(post["attachments"], post["window"]) for post in posts(vendors)] == [([], 1)]


def test_pictures_wait_out_a_429_but_not_a_server_error(tmp_path, vendors, webhook):
    room = Newsroom(tmp_path, HOOK, webhook.url)
    room.drift("east")
    vendors.allowance, webhook.failing = 0, True
    room.deliver(failures=2)
    vendors.allowance, webhook.failing = 1, False
    room.deliver()
    tries = [*posts(vendors), *webhook.refused, *webhook.posts]
    assert [len(post["attachments"]) for post in tries] == [2, 2, 0]
