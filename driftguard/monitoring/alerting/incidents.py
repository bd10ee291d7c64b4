"""Incidents: opened once, reminded of at intervals, closed once. Each event queues its alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.config.working_hours import is_working
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow, SegmentRow, SnoozeRow

Kind = Literal[
    "drift", "silence", "unreadable", "no_verdict", "unknown_segment", "failure", "blind"
]
Event = Literal["opened", "reminder", "closed", "mentioned"]


@dataclass(frozen=True)
class IncidentChange:
    id: int
    monitor: str
    segment: str | None
    kind: Kind
    event: Literal["opened", "closed"]
    detail: str
    muted: bool  # by trial mode or a snooze, so nobody is to be paged


class Incidents:
    """One monitor's incidents, inside one transaction."""

    def __init__(self, session: Session, monitor: Monitor, now: datetime) -> None:
        self._session, self._monitor, self._now = session, monitor, now
        self.changes: list[IncidentChange] = []

    def all_open(self) -> Sequence[IncidentRow]:
        return open_incidents(self._session, self._monitor.name)

    def find(self, kind: Kind, segment: str) -> IncidentRow | None:
        query = select(IncidentRow).filter_by(
            monitor=self._monitor.name, kind=kind, segment=segment, closed=None
        )
        return self._session.scalar(query)

    def open(self, kind: Kind, segment: str, detail: str) -> None:
        """Open the incident, or bring the open one's detail up to date."""
        if incident := self.find(kind, segment):
            incident.detail = detail
            return
        incident = IncidentRow(
            monitor=self._monitor.name, segment=segment, kind=kind, detail=detail, opened=self._now
        )
        self._session.add(incident)
        self._session.flush()
        muted = self._is_muted(incident)
        if not muted:
            self._queue(incident, "opened")
        self.changes.append(
            IncidentChange(
                incident.id, incident.monitor, segment or None, kind, "opened", detail, muted
            )
        )

    def close(self, kind: Kind, segment: str, detail: str) -> None:
        incident = self.find(kind, segment)
        if incident is None:
            return
        incident.closed, incident.detail = self._now, detail
        # Whoever heard of it hears that it is over, even during a snooze.
        told = incident.last_alert is not None and not self._monitor.trial
        if told:
            self._queue(incident, "closed")
        muted = not told and (bool(self._monitor.alerts) or self._is_muted(incident))
        self.changes.append(
            IncidentChange(
                incident.id, incident.monitor, segment or None, kind, "closed", detail, muted
            )
        )

    def mention(self, kind: Kind, segment: str, detail: str) -> bool:
        """Queue a single message, which opens nothing. False if nobody can be told just now."""
        now = self._now
        over = IncidentRow(
            monitor=self._monitor.name,
            segment=segment,
            kind=kind,
            detail=detail,
            opened=now,
            closed=now,
        )
        if not self._monitor.alerts or self._is_muted(over):
            return False
        self._session.add(over)
        self._queue(over, "mentioned")
        return True

    def remind(self) -> None:
        """Queue the reminders that are due, and the openings that were muted until now."""
        every = self._monitor.remind
        for incident in self.all_open():
            if incident.acknowledged or self._is_muted(incident):
                continue
            if incident.last_alert is None:
                self._queue(incident, "opened")
            elif every and self._now - incident.last_alert >= every:
                self._queue(incident, "reminder")

    def _is_muted(self, incident: IncidentRow) -> bool:
        monitor = self._monitor
        if incident.kind == "silence" and not is_working(
            monitor.working_hours, monitor.zone, self._now
        ):
            return True
        snoozes = active_snoozes(self._session, monitor.name, self._now)
        return monitor.trial or any(snooze.segment in ("", incident.segment) for snooze in snoozes)

    def _queue(self, incident: IncidentRow, event: Event) -> None:
        keys = {channel.key for channel in self._monitor.alerts}
        if not keys:
            return  # stays untold, so that a channel added later hears of it
        if event == "reminder":  # a channel that is down need not come back to a pile of them
            waiting = select(AlertRow.channel).filter_by(incident_id=incident.id, delivered=None)
            keys -= set(self._session.scalars(waiting))
        self._session.add_all(
            AlertRow(
                incident=incident,
                event=event,
                detail=incident.detail,
                created=self._now,
                channel=key,
            )
            for key in keys
        )
        incident.last_alert = self._now


def open_incidents(session: Session, monitor: str) -> Sequence[IncidentRow]:
    query = select(IncidentRow).filter_by(monitor=monitor, closed=None).order_by(IncidentRow.id)
    return session.scalars(query).all()


def active_snoozes(session: Session, monitor: str, now: datetime) -> Sequence[SnoozeRow]:
    query = select(SnoozeRow).filter_by(monitor=monitor).where(SnoozeRow.until > now)
    return session.scalars(query).all()


def acknowledge(session: Session, monitor: str, segment: str | None, now: datetime) -> int:
    """Stop the reminders of the incidents that are open now. Returns how many there are."""
    chosen = [row for row in open_incidents(session, monitor) if segment in (None, row.segment)]
    for incident in chosen:
        incident.acknowledged = incident.acknowledged or now
    return len(chosen)


def snooze(session: Session, monitor: str, segment: str | None, until: datetime) -> None:
    if segment and not (
        session.get(SegmentRow, (monitor, segment))
        or any(row.segment == segment for row in open_incidents(session, monitor))
    ):
        raise DriftguardError(f"the monitor {monitor} has no segment {segment!r}")
    session.merge(SnoozeRow(monitor=monitor, segment=segment or "", until=until))
