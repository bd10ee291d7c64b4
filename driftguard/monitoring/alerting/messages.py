"""The wording of alerts."""

import re
import uuid
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from driftguard.monitoring.alerting import fields
from driftguard.monitoring.alerting.message import Level, Message, Summary, lines
from driftguard.monitoring.alerting.shortening import MAX_LISTED, named
from driftguard.monitoring.alerting.titles import TROUBLES
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.schema import AlertRow
from driftguard.monitoring.links import console_link, incident_path
from driftguard.rendering.impact_wording import HURT
from driftguard.storage.names import public_name

ENDS = ("closed", "downgraded", "superseded")
RETIRED = "This segment is no longer watched."
# Lines of a drift alert's detail, in every release.
_CAUSE = re.compile(r"^Likely cause: ([^.\n]*).*", re.MULTILINE)
_REPORT = re.compile(r"^Report of window (\d+): (.*)", re.MULTILINE)


@dataclass(frozen=True)
class Account:
    """What a message has of one incident: in full, in short, and for a program."""

    text: str
    summary: Summary
    fields: dict[str, Any]


def compose(config: Config, monitor: Monitor, alerts: Sequence[AlertRow]) -> Message:
    """One message for alerts of the same kind and event, from one or more segments."""
    is_shared = len(alerts) > 1
    accounts = [account_of(config, monitor, alert) for alert in alerts]
    fleet = console_link(config) if is_shared else None
    link = fleet or accounts[0].fields["link"]
    heading = lines(
        f"Monitor: {monitor.name}",
        f"All segments: {fleet}" if fleet else "",
        _tally(alerts) if len(alerts) > MAX_LISTED else "",
    )
    title, level = _headline(monitor, alerts)
    return Message(
        title,
        "\n\n".join([heading, *listing(accounts)]),
        level,
        summaries=tuple(account.summary for account in accounts),
        cause=shared_cause(alerts) if is_shared else _essentials(alerts[0].detail)[-1],
        link=link,
        fields=fields.message_fields(alerts[0], [account.fields for account in accounts], link),
        incident_key=fields.incident_key(alerts[0].incident),
    )


def account_of(config: Config, monitor: Monitor, alert: AlertRow, detail: str = "") -> Account:
    """`detail`: later news than the alert's own."""
    detail = without_password(detail or alert.detail)
    segment = plain(alert.incident.segment)
    page = console_link(config, incident_path(alert.incident.id))
    heading = [f"Segment: {segment}" if segment else "", f"Incident: {page}" if page else ""]
    opened = f"Incident opened: {format_time(alert.incident.opened, monitor.zone)}"
    line = _REPORT.search(detail)
    window, report = (int(line[1]), line[2]) if line else (None, None)
    instead = line[0] if line and not page else ""
    return Account(
        lines(*heading, detail, "" if alert.event == "mentioned" else opened),
        Summary(segment, lines(*heading, *_essentials(detail), instead)),
        fields.incident_fields(alert, window, page or report, report),
    )


def listing(accounts: Sequence[Account]) -> list[str]:
    """The paragraphs that tell of the first few, and name the others."""
    others = [account.summary.segment for account in accounts[MAX_LISTED:]]
    told = [account.text for account in accounts[:MAX_LISTED]]
    return [*told, f"Also: {named(others)}"] if others else told


def without_password(detail: str) -> str:
    """The first release stored `report_url` in it as that was written."""
    return _REPORT.sub(lambda line: public_name(line[0]), detail)


def compose_test(config: Config, monitor: Monitor) -> tuple[Message, Message]:
    """A test message, and the all-clear that an on-call service needs after it."""
    identity, link = uuid.uuid4().hex, console_link(config)
    text = f"This is a test. Alerts of the monitor {monitor.name} will arrive here."
    test = Message(
        f"Test: {monitor.name}",
        lines(text, f"All segments: {link}" if link else ""),
        "info",
        cause=text,
        link=link,
        fields=fields.fields_without_incident(identity, monitor.name, "test", "test", "none", link),
        incident_key=f"driftguard-test-{identity}",
    )
    return test, replace(test, title=f"Resolved: {test.title}", level="success")


def _headline(monitor: Monitor, alerts: Sequence[AlertRow]) -> tuple[str, Level]:
    event = alerts[0].event
    trouble = TROUBLES[alerts[0].incident.kind][0]
    where = f"{len(alerts)} segments" if len(alerts) > 1 else plain(alerts[0].incident.segment)
    subject = f"{monitor.name} / {where}" if where else monitor.name
    if event in ENDS:
        return f"Resolved: {subject}: {relief(alerts[0])}", "success"
    if event == "eased":
        return f"Update: {subject}: one fault is over", "info"
    if all(alert.detail.startswith(HURT) for alert in alerts):
        trouble = "the model is losing accuracy"
    elif event == "worsened":
        trouble = "a new or worse fault"
    if alerts[0].incident.severity == "notice":
        return f"Notice: {subject}: {trouble}", "info"
    prefix = "Reminder" if event == "reminder" else "Alert"
    return f"{prefix}: {subject}: {trouble}", "failure"


def relief(end: AlertRow) -> str:
    if end.event == "downgraded":
        return "the fault is over, but the images still differ"
    if end.event == "superseded":
        return "a page takes the place of this notice"
    return "no longer watched" if end.detail == RETIRED else TROUBLES[end.incident.kind][1]


def _essentials(detail: str) -> list[str]:
    """A detail's lines as far as the cause, or else its first."""
    cause = _CAUSE.search(detail)
    return detail[: cause.end()].split("\n") if cause else detail.split("\n")[:1]


def shared_cause(alerts: Sequence[AlertRow]) -> str:
    kinds = ", ".join(kind for kind, _ in _causes(alerts))
    return f"Likely cause: {kinds}" if kinds else ""


def _tally(alerts: Sequence[AlertRow]) -> str:
    counts = ", ".join(f"{kind} in {count}" for kind, count in _causes(alerts))
    return f"Likely causes: {counts}" if counts else ""


def _causes(alerts: Sequence[AlertRow]) -> list[tuple[str, int]]:
    found = (cause[1] for alert in alerts if (cause := _CAUSE.search(alert.detail)))
    return Counter(found).most_common()


def format_time(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def plain(text: str) -> str:
    """Text from a source, made unable to add a line, a mention, a tag or a disguised link."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
    return re.sub(r"(<(?=\S)|@|\](?=\())", "\\1\N{ZERO WIDTH SPACE}", text)
