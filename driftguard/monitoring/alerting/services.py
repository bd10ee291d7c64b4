"""Sending through one of Apprise's services, within what that service takes."""

import logging
import re
from collections.abc import Mapping
from contextlib import suppress
from functools import partial
from typing import Any

import apprise
from apprise.attachment.memory import AttachMemory
from apprise.conversion import convert_between
from apprise.plugins.workflows import APIVersion

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting import on_call
from driftguard.monitoring.alerting.message import Message
from driftguard.monitoring.alerting.pacing import paced
from driftguard.monitoring.alerting.refusal import Refusal, StatusLog, in_time
from driftguard.monitoring.alerting.shortening import clip_title, shorten

# Named, since Apprise would also send pictures to public timelines, printers and paid MMS.
_EMAIL = "Email SES SendGrid Mailgun Office365 SMTP2Go SparkPost Resend Brevo Postmark MailerSend"
_CHAT = "Slack Discord Telegram Ntfy Mattermost Matrix Pushover SignalAPI"
_TAKES_PICTURES = {"JSON", *_EMAIL.split(), *_CHAT.split()}
# These post the text first, so a second try without the pictures would repeat it.
_UPLOADS_AFTERWARDS = {"Slack", "Discord"}
_WEBHOOKS = {"JSON", "Form", "XML"}

_SECONDS_PER_REQUEST = 3
_TEAMS_LENGTH = 3000  # its 28 KB, even in \u escapes; Apprise allows 1,000
_LINK_LINE = re.compile(r"(Incident|All segments|Report of window \d+): (https?://\S+)")


def asset(**settings: Any) -> apprise.AppriseAsset:
    """With a timeout of its own, Apprise sends from a thread that holds up the process's exit."""
    return apprise.AppriseAsset(service_timeout=0, **settings)


def services_at(url: str) -> list[Any]:
    logging.getLogger("apprise").disabled = True  # it logs the tokens in a URL
    notifier = apprise.Apprise(asset=asset())
    if not notifier.add(url):
        raise DriftguardError("it is not a URL that Apprise knows, such as json://host:port/path")
    return list(notifier)


def send(service: Any, message: Message) -> None:
    """Raises Refusal unless the service took the message, with or without its pictures."""
    name = _name(service)
    if name in on_call.SERVICES:
        on_call.tell(name, service, message, lambda: _notify(service, message, {}))
        return
    if name == "Workflows":
        _prepare_teams(service)
    # Whoever takes `version` out is shaping the JSON for a receiver that wants nothing else.
    if name == "JSON" and service.payload_extras.get("version") != "":
        service.payload_extras = {**message.fields, **service.payload_extras}

    is_slack_hook = name == "Slack" and not service.access_token
    if not message.pictures or name not in _TAKES_PICTURES or is_slack_hook:
        _notify(service, message, {})
    elif name in _UPLOADS_AFTERWARDS:
        _notify(service, message, {})
        with suppress(Refusal):
            _notify(service, Message("", "Before and after", message.level), message.pictures)
    else:
        try:
            _notify(service, message, message.pictures)
        except Refusal as refusal:
            if refusal.says_later:
                raise
            _notify(service, message, {})


def _name(service: Any) -> str:
    return type(service).__name__.removeprefix("Notify")


def _notify(service: Any, message: Message, pictures: Mapping[str, bytes]) -> None:
    is_card = _name(service) == "Workflows" and service.resolve_format("text") == "markdown"

    def fits(title: str, body: str) -> bool:
        if is_card:
            return len(_for_teams(body)) <= _TEAMS_LENGTH
        return _fits(service, title, body)

    title, body, overflow = message.title, message.body, service.overflow_mode
    if overflow != apprise.OverflowMode.SPLIT:
        title, body = shorten(message, fits)
        # A message that is refused for its length would hold up the channel's queue for ever.
        # Truncating also drops all pictures but the first.
        modes = apprise.OverflowMode
        service.overflow_mode = modes.SPLIT if pictures else modes.TRUNCATE
    if service.title_maxlen > 0:
        title = clip_title(title, service.title_maxlen)
    files = [
        AttachMemory(content=content, name=name, mimetype="image/jpeg")
        for name, content in pictures.items()
    ]
    # Apprise's "rate" is the seconds between requests.
    pause = 0 if _name(service) in _WEBHOOKS else max(1, service.request_rate_per_sec)
    service.logger = log = StatusLog()
    notify = partial(
        apprise.Apprise(service).notify,
        title=_for_teams(title) if is_card else title,
        body=_for_teams(body) if is_card else body,
        notify_type=message.level,
        body_format="markdown" if is_card else "text",
        attach=files or None,
    )
    with paced(_name(service), pause):
        result = in_time(notify, _extra_seconds(service, body))
    service.overflow_mode = overflow
    if not result:
        raise Refusal(log.status)


def _extra_seconds(service: Any, body: str) -> float:
    """For each further recipient or part, and for the timeouts that the URL has lengthened."""
    requests = max(1, len(service)) * (1 + len(body) // max(1, service.body_maxlen))
    usual = type(service).socket_connect_timeout + type(service).socket_read_timeout
    return float(
        _SECONDS_PER_REQUEST * (requests - 1) + max(0, sum(service.request_timeout) - usual)
    )


def _fits(service: Any, title: str, body: str) -> bool:
    """As Apprise counts: after escaping, and with the title where that shares the room."""
    room, form = service.body_maxlen, service.resolve_format("text")
    if service.title_maxlen <= 0:
        body = f"{title}\r\n{body}"
        room -= 0 if form == "text" else len("<b></b><br />")
    elif service.overflow_amalgamate_title:
        room -= len(title) + service.overflow_max_display_count_width + service.overflow_buffer
    if 0 < service.body_max_line_count <= body.count("\n") or len(body) > room:
        return False
    escaped = convert_between("text", form, body)
    return bool(max(len(escaped), len(service.dialect_convert(escaped, form))) <= room)


def _prepare_teams(service: Any) -> None:
    service.body_maxlen = _TEAMS_LENGTH
    # These hosts answer 404 on the path that Apprise uses without `pa=yes`.
    if ".powerplatform." in service.host and not service.power_automate:
        service.power_automate = True
        if service.api_version == APIVersion.WORKFLOW:
            service.api_version = APIVersion.POWER_AUTOMATE


def _for_teams(text: str) -> str:
    """A card's Markdown. Apprise's own puts backslashes into links, and its lines run together."""
    lines = []
    for line in filter(None, text.splitlines()):
        if link := _LINK_LINE.fullmatch(line):
            lines.append(f"[{link[1]}]({link[2].replace('(', '%28').replace(')', '%29')})")
        elif re.fullmatch(r"https?://[^\s()]+", line):
            lines.append(f"[Open]({line})")
        else:
            lines.append(re.sub(r"[][\\`*_~<]", r"\\\g<0>", line))
    return "\n\n".join(lines)
