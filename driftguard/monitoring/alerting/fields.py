"""What a webhook gets beside the text. docs/channels.md describes each field."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from typing import Any

from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow

_OF_ONE_INCIDENT = ("incident", "segment", "window", "report")


def incident_key(incident: IncidentRow) -> str:
    """Another ledger has the same numbers, but not the same microsecond of opening."""
    identity = incident.monitor, incident.segment, incident.kind, incident.opened.isoformat()
    return f"driftguard-{incident.id}-{_digest(*identity)[:16]}"


def crowd_key(member: IncidentRow, now: datetime) -> str:
    """The same for all incidents of its kind that a pass tells of."""
    identity = member.monitor, member.kind, member.severity, now.isoformat()
    return f"driftguard-many-{_digest(*identity)[:16]}"


def incident_fields(
    alert: AlertRow, window: int | None, link: str | None, report: str | None
) -> dict[str, Any]:
    news = alert.event, alert.created.isoformat(), alert.detail
    return {
        "id": _digest(incident_key(alert.incident), *news),
        "incident": alert.incident.id,
        "segment": alert.incident.segment or None,
        "causes": alert.causes or [],
        "window": window,
        "link": link,
        "report": report,
    }


def message_fields(
    first: AlertRow, incidents: Sequence[dict[str, Any]], link: str | None
) -> dict[str, Any]:
    is_shared = len(incidents) > 1
    return {
        "id": _digest(*(each["id"] for each in incidents)) if is_shared else incidents[0]["id"],
        "monitor": first.incident.monitor,
        "kind": first.incident.kind,
        "event": first.event,
        "severity": first.incident.severity,
        **{name: None if is_shared else incidents[0][name] for name in _OF_ONE_INCIDENT},
        "causes": list(dict.fromkeys(cause for each in incidents for cause in each["causes"])),
        "link": link,
        "incidents": list(incidents),
    }


def fields_without_incident(
    identity: str, monitor: str, kind: str, event: str, severity: str, link: str | None
) -> dict[str, Any]:
    return {
        "id": identity,
        "monitor": monitor,
        "kind": kind,
        "event": event,
        "severity": severity,
        **dict.fromkeys(_OF_ONE_INCIDENT),
        "causes": [],
        "link": link,
        "incidents": [],
    }


def _digest(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]
