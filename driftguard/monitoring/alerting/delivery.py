"""Sending queued alerts. Each channel has its own queue, and an alert leaves it only when sent."""

from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import wait
from dataclasses import dataclass, field
from datetime import datetime

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.channels import Channel
from driftguard.monitoring.alerting.courier import Courier
from driftguard.monitoring.alerting.rerouting import is_stray, reroute, unended_notices
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow
from driftguard.storage.deadline import in_background


@dataclass
class Deliveries:
    sent: int = 0
    failures: list[str] = field(default_factory=list)


def deliver(
    ledger: Ledger, config: Config, monitor: Monitor, now: datetime, failed: set[str] | None = None
) -> Deliveries:
    """Send what waits, to all channels at once. Raises only if the ledger fails.

    A pass that calls this several times, never two at once, gives each call the same `failed`,
    empty at first. A channel that fails is put in it, and is then neither tried nor reported again.
    """
    deliveries = Deliveries()
    failed = set() if failed is None else failed
    if monitor.trial or not (monitor.alerts or monitor.notices):
        return deliveries
    queues = _queues(ledger, monitor, now)
    couriers = {
        name: Courier(ledger, config, monitor, now, channel, queues[channel.key])
        for channel, name in named_channels(monitor)
        if channel.key in queues and channel.key not in failed
    }
    rounds = [in_background(courier.deliver) for courier in couriers.values()]
    wait(rounds)
    for name, courier in couriers.items():
        deliveries.sent += courier.sent
        if courier.failure:
            failed.add(courier.channel.key)
            deliveries.failures.append(
                f"{name}: {courier.failure}; the alert is kept for the next pass"
            )
    for each in rounds:
        each.result()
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


def _queues(ledger: Ledger, monitor: Monitor, now: datetime) -> dict[str, list[AlertRow]]:
    """By channel. As a rule this only reads, and so holds up no writer."""
    with ledger.reading() as session:
        waiting = undelivered(session, monitor.name)
        ends = unended_notices(session, monitor, now)
    if ends or any(is_stray(monitor, alert) for alert in waiting):
        with ledger.begin() as session:
            reroute(session, monitor, undelivered(session, monitor.name))
            session.add_all(unended_notices(session, monitor, now))
            waiting = undelivered(session, monitor.name)
    queues = defaultdict(list)
    for alert in waiting:
        queues[alert.channel].append(alert)
    return queues
