"""Bringing the queues into line with the channels that are configured now."""

from collections.abc import Sequence
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.incidents import is_page
from driftguard.monitoring.alerting.messages import ENDS
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow


def is_stray(monitor: Monitor, alert: AlertRow) -> bool:
    """Whether it waits for a channel that has been corrected or removed."""
    keys = _channels_for(monitor, alert)
    return alert.channel not in keys and bool(keys or monitor.notices == ())


def reroute(session: Session, monitor: Monitor, waiting: Sequence[AlertRow]) -> None:
    """Hand each stray to the channels that have not had it."""
    for alert in (alert for alert in waiting if is_stray(monitor, alert)):
        same = {"incident_id": alert.incident_id, "event": alert.event, "created": alert.created}
        served = set(session.scalars(select(AlertRow.channel).filter_by(**same)))
        news = {name: getattr(alert, name) for name in ("detail", "window_number", "causes")}
        keys = _channels_for(monitor, alert) - served
        session.add_all(AlertRow(**same, **news, channel=key) for key in keys)
        session.delete(alert)


def unended_notices(session: Session, monitor: Monitor, now: datetime) -> list[AlertRow]:
    """Their ends. A notice gives way to a page without a word, and would stay open at PagerDuty."""
    ends = []
    for key in {channel.key for channel in monitor.notices or ()}:
        told = select(AlertRow.incident_id).filter_by(channel=key)
        query = select(IncidentRow).filter_by(monitor=monitor.name, severity="notice")
        query = query.where(
            IncidentRow.closed.is_not(None),
            IncidentRow.id.in_(told.filter_by(event="opened")),
            IncidentRow.id.not_in(told.where(AlertRow.event.in_(ENDS))),
        )
        ends += [
            AlertRow(
                incident_id=row.id, event="superseded", detail=row.detail, created=now, channel=key
            )
            for row in session.scalars(query)
        ]
    return ends


def _channels_for(monitor: Monitor, alert: AlertRow) -> set[str]:
    return {channel.key for channel in monitor.channels(is_page(alert.incident, alert.event))}
