"""The wording of alerts."""

import re
from collections.abc import Sequence
from datetime import datetime
from zoneinfo import ZoneInfo

from driftguard.monitoring.alerting.channels import Message
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.schema import AlertRow
from driftguard.rendering.impact_wording import HURT

_MAX_LISTED = 10
_TROUBLES = {  # what it is called, and what its end is called
    "drift": ("image drift", "the drift is over"),
    "silence": ("no new images", "images are arriving again"),
    "unreadable": ("unreadable files", "files are readable again"),
    "no_verdict": ("windows without a verdict", "windows have verdicts again"),
    "unknown_segment": ("images without a reference", "images have a reference"),
    "failure": ("the monitor is failing", "the monitor works again"),
    "misfit": ("the model's outputs do not fit the reference", "the model's outputs fit again"),
    "dropped": ("the recorder is dropping images", "the recorder keeps up again"),
    "blind": ("the monitor may miss gross shifts", ""),
}


def compose(monitor: Monitor, alerts: Sequence[AlertRow]) -> Message:
    """One message for alerts of the same kind and event, from one or more segments."""
    kind, event = alerts[0].incident.kind, alerts[0].event
    trouble, relief = _TROUBLES[kind]
    segments = [plain(alert.incident.segment) for alert in alerts]
    where = f"{len(segments)} segments" if len(segments) > 1 else segments[0]
    subject = f"{monitor.name} / {where}" if where else monitor.name

    parts = [f"Monitor: {monitor.name}"]
    for alert, segment in list(zip(alerts, segments, strict=True))[:_MAX_LISTED]:
        heading = f"Segment: {segment}\n" if segment else ""
        opened = format_time(alert.incident.opened, monitor.zone)
        since = "" if event == "mentioned" else f"\nIncident opened: {opened}"
        parts.append(f"{heading}{alert.detail}{since}")
    if rest := segments[_MAX_LISTED:]:
        parts.append(f"Also: {', '.join(rest)}"[:1000])
    body = "\n\n".join(parts)

    if event == "downgraded":
        relief = "the fault is over, but the images still differ"
    if event in ("closed", "downgraded"):
        return Message(f"Resolved: {subject}: {relief}", body, "success")
    if event == "eased":
        return Message(f"Update: {subject}: one fault is over", body, "info")
    if all(alert.detail.startswith(HURT) for alert in alerts):
        trouble = "the model is losing accuracy"
    elif event == "worsened":
        trouble = "a new or worse fault"
    if alerts[0].incident.severity == "notice":
        return Message(f"Notice: {subject}: {trouble}", body, "info")
    prefix = "Reminder" if event == "reminder" else "Alert"
    return Message(f"{prefix}: {subject}: {trouble}", body, "failure")


def format_time(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def plain(text: str) -> str:
    """Text from a source, made unable to add a line, a mention, a tag or a disguised link."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
    return re.sub(r"(<(?=\S)|@|\](?=\())", "\\1\N{ZERO WIDTH SPACE}", text)
