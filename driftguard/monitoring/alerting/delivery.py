"""Sending queued alerts. Each channel has its own queue, and an alert leaves it only when sent."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import datetime

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.alerting.incidents import is_page
from driftguard.monitoring.alerting.messages import ENDS, compose
from driftguard.monitoring.alerting.refusal import was_server_error
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.pictures import read_picture

_MAX_PICTURED = 3  # segments of a message


@dataclass
class Deliveries:
    sent: int = 0
    failures: list[str] = field(default_factory=list)


def deliver(
    ledger: Ledger, config: Config, monitor: Monitor, now: datetime, failed: set[str] | None = None
) -> Deliveries:
    """Send what waits. Calls for one monitor must not overlap.

    A pass that calls this several times gives each call the same `failed`, empty at first. A
    channel that fails is put in it, and is then neither tried nor reported again.
    """
    deliveries = Deliveries()
    failed = set() if failed is None else failed
    if monitor.trial or not (monitor.alerts or monitor.notices):
        return deliveries
    with ledger.begin() as session:
        _reroute(session, monitor)
        _end_superseded_notices(session, monitor, now)
        pending = undelivered(session, monitor.name)
    for channel, name in named_channels(monitor):
        if channel.key in failed:
            continue
        queue = [alert for alert in pending if alert.channel == channel.key]
        alerts = next(_batches(queue), [])  # those that a failure is recorded with
        try:
            on_call = bool(queue) and channel.keeps_incidents()
            for alerts in ([alert] for alert in queue) if on_call else _batches(queue):
                if not _is_spared(monitor, channel, alerts[0], on_call):
                    message = compose(config, monitor, alerts)
                    if on_call:
                        message = replace(message, others_open=_any_open(ledger, channel))
                    else:
                        message = replace(message, pictures=_pictures(config, monitor, alerts))
                    channel.send(message)
                    deliveries.sent += 1
                _record_attempt(ledger, alerts, delivered=now)
        except DriftguardError as error:  # a later message must not overtake this one
            failed.add(channel.key)
            _record_attempt(ledger, alerts, last_error=str(error))
            deliveries.failures.append(f"{name}: {error}; the alert is kept for the next pass")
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


def _is_spared(monitor: Monitor, channel: Channel, alert: AlertRow, on_call: bool) -> bool:
    """Decided only now, since a channel may be a secret until it is used."""
    if alert.event == ("eased" if on_call else "superseded"):
        return True  # the one would trigger an incident, and the other only resolves one
    by_default = monitor.notices is None and not is_page(alert.incident, alert.event)
    return by_default and channel.wakes_people()


def _any_open(ledger: Ledger, channel: Channel) -> bool:
    """Whether a page of any monitor is open on the channel."""
    query = select(AlertRow.id).filter_by(channel=channel.key).join(IncidentRow)
    with ledger.begin() as session:
        return session.scalar(query.filter_by(closed=None, severity="page").limit(1)) is not None


def _pictures(config: Config, monitor: Monitor, alerts: Sequence[AlertRow]) -> dict[str, bytes]:
    pictures: dict[str, bytes] = {}
    if not monitor.alert_pictures or alerts[0].incident.kind != "drift":
        return pictures
    if was_server_error(alerts[0].last_error):
        return pictures  # which may be what it fails on
    folder = StateFolder(config, monitor.name)
    for alert in alerts[:_MAX_PICTURED]:
        if alert.event not in ("opened", "worsened") or alert.window_number is None:
            continue
        where = re.sub(r"[^\w-]", "_", alert.incident.segment or monitor.name, flags=re.ASCII)
        for name in ("before", "after"):
            with suppress(OSError):  # the alert matters more
                if picture := read_picture(folder, alert.window_number, name):
                    pictures[f"{where[:60]}-{alert.window_number}-{name}.jpg"] = picture
    return pictures


def _end_superseded_notices(session: Session, monitor: Monitor, now: datetime) -> None:
    """A notice gives way to a page without a word, which would leave it open at PagerDuty."""
    for key in {channel.key for channel in monitor.notices or ()}:
        told = select(AlertRow.incident_id).filter_by(channel=key)
        query = select(IncidentRow).filter_by(monitor=monitor.name, severity="notice")
        query = query.where(
            IncidentRow.closed.is_not(None),
            IncidentRow.id.in_(told.filter_by(event="opened")),
            IncidentRow.id.not_in(told.where(AlertRow.event.in_(ENDS))),
        )
        session.add_all(
            AlertRow(incident=row, event="superseded", detail=row.detail, created=now, channel=key)
            for row in session.scalars(query).all()
        )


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
    """Segments with the same news share a message, while each segment's news stays in order.

    Only the news of one pass does, so that a message which is sent again is the same message.
    """

    def news(alert: AlertRow) -> tuple[object, ...]:
        return alert.event, alert.incident.severity, alert.created

    while alerts:
        earliest: dict[str, AlertRow] = {}
        for alert in alerts:
            if alert.incident.kind == alerts[0].incident.kind:
                earliest.setdefault(alert.incident.segment, alert)
        batch = [alert for alert in earliest.values() if news(alert) == news(alerts[0])]
        yield batch
        alerts = [alert for alert in alerts if alert not in batch]


def _record_attempt(ledger: Ledger, alerts: Sequence[AlertRow], **outcome: object) -> None:
    chosen = update(AlertRow).where(AlertRow.id.in_([alert.id for alert in alerts]))
    with ledger.begin() as session:
        session.execute(chosen.values(attempts=AlertRow.attempts + 1, **outcome))
