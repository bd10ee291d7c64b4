"""The wording of alerts."""

import re
from collections.abc import Sequence
from datetime import datetime
from typing import TYPE_CHECKING
from zoneinfo import ZoneInfo

from driftguard.monitoring.alerting.channels import Message
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.schema import AlertRow, WindowRow

if TYPE_CHECKING:
    from driftguard.reference.result import Result

_MAX_LISTED = 10
_TROUBLES = {  # what it is called, and what its end is called
    "drift": ("image drift", "the drift is over"),
    "silence": ("no new images", "images are arriving again"),
    "unreadable": ("unreadable files", "files are readable again"),
    "no_verdict": ("windows without a verdict", "windows have verdicts again"),
    "unknown_segment": ("images without a reference", "images have a reference"),
    "failure": ("the monitor is failing", "the monitor works again"),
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

    if event == "mentioned":
        return Message(f"Notice: {subject}: {trouble}", body, "info")
    if event == "closed":
        return Message(f"Resolved: {subject}: {relief}", body, "success")
    prefix = "Reminder" if event == "reminder" else "Alert"
    return Message(f"{prefix}: {subject}: {trouble}", body, "failure")


def describe_drift(window: WindowRow, result: "Result", zone: ZoneInfo, report: str) -> str:
    """`result` is the window's own, or that of the latest windows together."""
    causes = result.causes
    cause = f"{causes[0].kind}. {plain(causes[0].message)}" if causes else "not identified"
    lines = [
        f"Likely cause: {cause}",
        f"Size of the shift: effect {result.effect:.2f} (floor {result.min_effect:g}), "
        f"p = {result.p_value:.2g} in the latest {result.n_images} images",
        f"Drifting since: {format_time(window.drift_started or window.start_time, zone)}",
        f"Report of window {window.number}: {report}",
    ]
    return "\n".join(lines)


def describe_recovery(window: WindowRow, report: str) -> str:
    return (
        f"The latest windows match the reference (effect {window.result['effect']:.2f}).\n"
        f"Report of window {window.number}: {report}"
    )


def format_time(moment: datetime, zone: ZoneInfo) -> str:
    return f"{moment.astimezone(zone):%Y-%m-%d %H:%M %Z}"


def plain(text: str) -> str:
    """Text from a source, made unable to add a line, a mention, a tag or a disguised link."""
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", " ", text)
    return re.sub(r"(<(?=\S)|@|\](?=\())", "\\1\N{ZERO WIDTH SPACE}", text)
