"""The wording of alerts."""

import re
import uuid
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from zoneinfo import ZoneInfo

from driftguard.monitoring.alerting import fields
from driftguard.monitoring.alerting.message import Level, Message, Summary, lines
from driftguard.monitoring.alerting.shortening import MAX_LISTED, named
from driftguard.monitoring.alerting.titles import TROUBLES
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.schema import AlertRow
from driftguard.monitoring.links import console_link, incident_path
from driftguard.rendering.impact_wording import HURT

ENDS = ("closed", "downgraded", "superseded")
# Lines of a drift alert's detail, in every release.
_CAUSE = re.compile(r"^Likely cause: ([^.\n]*).*", re.MULTILINE)
_REPORT = re.compile(r"^Report of window (\d+): (.*)", re.MULTILINE)


def compose(config: Config, monitor: Monitor, alerts: Sequence[AlertRow]) -> Message:
    """One message for alerts of the same kind and event, from one or more segments."""
    is_shared = len(alerts) > 1
    told, summaries, incidents = [], [], []
    for alert in alerts:
        segment = plain(alert.incident.segment)
        page = console_link(config, incident_path(alert.incident.id))
        heading = [f"Segment: {segment}" if segment else "", f"Incident: {page}" if page else ""]
        opened = f"Incident opened: {format_time(alert.incident.opened, monitor.zone)}"
        told.append(lines(*heading, alert.detail, "" if alert.event == "mentioned" else opened))

        line = _REPORT.search(alert.detail)
        window, report = (int(line[1]), line[2]) if line else (None, None)
        instead = line[0] if line and not page else ""
        summaries.append(Summary(segment, lines(*heading, *_essentials(alert), instead)))
        incidents.append(fields.incident_fields(alert, window, page or report, report))

    fleet = console_link(config) if is_shared else None
    link = fleet or incidents[0]["link"]
    parts = [lines(f"Monitor: {monitor.name}", f"All segments: {fleet}" if fleet else "")]
    parts += told[:MAX_LISTED]
    if rest := summaries[MAX_LISTED:]:
        parts.append(f"Also: {named(rest)}")
    title, level = _headline(monitor, alerts)
    return Message(
        title,
        "\n\n".join(parts),
        level,
        summaries=tuple(summaries),
        cause=_shared_cause(alerts) if is_shared else _essentials(alerts[0])[-1],
        link=link,
        fields=fields.message_fields(alerts[0], incidents, link),
        incident_key=fields.incident_key(alerts[0].incident),
    )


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
        fields=fields.fields_of_a_test(identity, monitor.name, link),
        incident_key=f"driftguard-test-{identity}",
    )
    return test, replace(test, title=f"Resolved: {test.title}", level="success")


def _headline(monitor: Monitor, alerts: Sequence[AlertRow]) -> tuple[str, Level]:
    event = alerts[0].event
    trouble, relief = TROUBLES[alerts[0].incident.kind]
    where = f"{len(alerts)} segments" if len(alerts) > 1 else plain(alerts[0].incident.segment)
    subject = f"{monitor.name} / {where}" if where else monitor.name
    if event == "downgraded":
        relief = "the fault is over, but the images still differ"
    elif event == "superseded":
        relief = "a page takes the place of this notice"
    if event in ENDS:
        return f"Resolved: {subject}: {relief}", "success"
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


def _essentials(alert: AlertRow) -> list[str]:
    """A detail's lines as far as the cause, or else its first."""
    cause = _CAUSE.search(alert.detail)
    return alert.detail[: cause.end()].split("\n") if cause else alert.detail.split("\n")[:1]


def _shared_cause(alerts: Sequence[AlertRow]) -> str:
    causes = (cause[1] for alert in alerts if (cause := _CAUSE.search(alert.detail)))
    kinds = ", ".join(dict.fromkeys(causes))
    return f"Likely cause: {kinds}" if kinds else ""


def format_time(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def plain(text: str) -> str:
    """Text from a source, made unable to add a line, a mention, a tag or a disguised link."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
    return re.sub(r"(<(?=\S)|@|\](?=\())", "\\1\N{ZERO WIDTH SPACE}", text)
