import logging
from dataclasses import replace
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from aiosmtpd.smtp import AuthResult

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.alerting.message import Message
from driftguard.monitoring.alerting.messages import plain
from driftguard.monitoring.config.secrets import expand
from tests.services import HOST, free_port

MESSAGE = Message("Alert: Kühlraum", "Likely cause: blur\n<b>not markup</b>", "failure")


class Mailbox(list):
    async def handle_DATA(self, server, session, envelope):
        self.append(message_from_bytes(envelope.content, policy=policy.default))
        return "250 OK"


@pytest.mark.filterwarnings("ignore:.*(AUTH|login_data)")
def test_email_logs_in_and_carries_the_pictures(monkeypatch):
    monkeypatch.setattr("driftguard.monitoring.alerting.pacing.sleep", lambda _: None)
    server = Controller(
        mailbox := Mailbox(),
        hostname=HOST,
        port=free_port(),
        ready_timeout=60,
        auth_required=True,
        auth_require_tls=False,
        authenticator=lambda *given: AuthResult(
            success=given[-1] == (b"me@example.com", b"p@ss/w#rd%"), handled=False
        ),
    )
    address = f"{HOST}:{server.port}?smtp={HOST}&from=monitor@example.com&to=team@example.com"
    channel = Channel.parse(f"mailto://${{ACCOUNT}}:${{PASSWORD}}@{address}")
    pictures = {"before.jpg": b"\xff\xd8a", "after.jpg": b"\xff\xd8b"}
    monkeypatch.setenv("ACCOUNT", "me@example.com")
    server.start()
    try:
        monkeypatch.setenv("PASSWORD", "wrong")
        with pytest.raises(DriftguardError, match="refused"):
            channel.send(MESSAGE)
        monkeypatch.setenv("PASSWORD", "p@ss/w#rd%")
        channel.send(replace(MESSAGE, pictures=pictures))
    finally:
        server.stop()
    (mail,) = mailbox
    assert (mail["Subject"], mail["To"]) == (MESSAGE.title, "team@example.com")
    assert mail.get_body("plain").get_content().splitlines() == MESSAGE.body.splitlines()
    assert {part.get_filename(): part.get_content() for part in mail.iter_attachments()} == pictures


def test_a_refusal_raises_and_no_token_is_logged(webhook, monkeypatch, caplog):
    monkeypatch.setenv("HOOK", f"{webhook.url}secret-token")
    caplog.set_level(logging.DEBUG, "apprise")
    channel = Channel.parse("${HOOK}")
    channel.send(MESSAGE)
    assert webhook.posts[0]["message"] == MESSAGE.body
    webhook.failing = True
    with pytest.raises(DriftguardError) as refusal:
        channel.send(MESSAGE)
    assert "secret-token" not in f"{refusal.value} {caplog.text} {channel} {channel.label}"


def test_a_message_is_cut_to_what_the_service_takes(webhook):
    Channel.parse(webhook.url).send(Message("Alert", "long " * 20_000, "failure"))
    assert 1000 < len(webhook.posts[0]["message"]) < 50_000


def test_prefect_blocks_hold_secrets_and_send_notifications(webhook):
    from prefect.blocks.notifications import CustomWebhookNotificationBlock
    from prefect.blocks.system import Secret
    from prefect.testing.utilities import prefect_test_harness

    with prefect_test_harness(server_startup_timeout=180):
        Secret(value=webhook.url).save("hook")
        CustomWebhookNotificationBlock(
            name="team", url=f"{webhook.http_url}secret-token", json_data={"title": "{{subject}}"}
        ).save("team")
        block = Channel.parse("block:custom-webhook/team")
        for channel in (Channel.parse("${secret/hook}"), block):
            channel.send(MESSAGE)
        assert [post["title"] for post in webhook.posts] == [MESSAGE.title] * 2

        webhook.failing = True
        with pytest.raises(DriftguardError, match="could not send") as refusal:
            block.send(MESSAGE)
        assert "secret-token" not in str(refusal.value)
        with pytest.raises(DriftguardError, match="secret/absent could not be loaded"):
            expand("${secret/absent}")


def test_a_file_name_cannot_add_a_line_mention_or_link():
    text = plain("a\nMonitor: x <!channel> @here [b](http://c)")
    assert not any(part in text for part in ("\n", "<!", "@h", "]("))
