"""Sending queued alerts. Each channel has its own queue, and an alert leaves it only when sent."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.alerting.incidents import is_page
from driftguard.monitoring.alerting.messages import compose
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow


@dataclass
class Deliveries:
    sent: int = 0
    failures: list[str] = field(default_factory=list)


def deliver(ledger: Ledger, monitor: Monitor, now: datetime) -> Deliveries:
    deliveries = Deliveries()
    if monitor.trial or not (monitor.alerts or monitor.notices):
        return deliveries
    with ledger.begin() as session:
        _reroute(session, monitor)
        pending = undelivered(session, monitor.name)
    for channel, name in named_channels(monitor):
        for alerts in _batches([alert for alert in pending if alert.channel == channel.key]):
            try:
                spared = _is_spared(monitor, channel, alerts[0])
                if not spared:
                    channel.send(compose(monitor, alerts))
            except DriftguardError as error:
                _record_attempt(ledger, alerts, last_error=str(error))
                deliveries.failures.append(f"{name}: {error}; the alert is kept for the next pass")
                break  # a later message must not overtake this one
            _record_attempt(ledger, alerts, delivered=now)
            deliveries.sent += not spared
    return deliveries


def named_channels(monitor: Monitor) -> list[tuple[Channel, str]]:
    names: dict[Channel, str] = {}
    for key, channels in (("alerts", monitor.alerts), ("notices", monitor.notices or ())):
        for index, channel in enumerate(channels):
            names.setdefault(channel, f"{key}[{index}] ({channel.label})")
    return list(names.items())


def undelivered(session: Session, monitor: str) -> Sequence[AlertRow]:
    query = (
        select(AlertRow)
        .join(IncidentRow)
        .where(IncidentRow.monitor == monitor, AlertRow.delivered.is_(None))
        .order_by(AlertRow.id)
    )
    return session.scalars(query).all()


def _is_spared(monitor: Monitor, channel: Channel, alert: AlertRow) -> bool:
    """Decided only now, since a channel may be a secret until it is used."""
    by_default = monitor.notices is None and not is_page(alert.incident, alert.event)
    return by_default and channel.wakes_people()


def _reroute(session: Session, monitor: Monitor) -> None:
    """Hand the alerts of a corrected or removed channel to the channels that have not had them."""
    for alert in undelivered(session, monitor.name):
        keys = {channel.key for channel in monitor.channels(is_page(alert.incident, alert.event))}
        if alert.channel in keys or not (keys or monitor.notices == ()):
            continue
        same = {"incident_id": alert.incident_id, "event": alert.event, "created": alert.created}
        served = set(session.scalars(select(AlertRow.channel).filter_by(**same)))
        news = {name: getattr(alert, name) for name in ("detail", "window_number", "causes")}
        session.add_all(AlertRow(**same, **news, channel=key) for key in keys - served)
        session.delete(alert)


def _batches(alerts: list[AlertRow]) -> Iterator[list[AlertRow]]:
    """Segments with the same news share a message, while each segment's news stays in order."""
    while alerts:
        kind, news = alerts[0].incident.kind, (alerts[0].event, alerts[0].incident.severity)
        earliest: dict[str, AlertRow] = {}
        for alert in alerts:
            if alert.incident.kind == kind:
                earliest.setdefault(alert.incident.segment, alert)
        batch = [a for a in earliest.values() if (a.event, a.incident.severity) == news]
        yield batch
        alerts = [alert for alert in alerts if alert not in batch]


def _record_attempt(ledger: Ledger, alerts: Sequence[AlertRow], **outcome: object) -> None:
    chosen = update(AlertRow).where(AlertRow.id.in_([alert.id for alert in alerts]))
    with ledger.begin() as session:
        session.execute(chosen.values(attempts=AlertRow.attempts + 1, **outcome))
