"""Incidents: opened once, reminded of at intervals, closed once. Each event queues its alerts."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Literal

from sqlalchemy import bindparam, select
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError
from driftguard.monitoring.alerting.titles import incident_title
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.config.working_hours import is_working
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow, SegmentRow, SnoozeRow
from driftguard.rendering.verdict import Severity

Kind = Literal[
    "drift",
    "silence",
    "unreadable",
    "no_verdict",
    "unknown_segment",
    "failure",
    "blind",
    "misfit",
    "dropped",
]
Change = Literal["opened", "worsened", "closed"]
Event = Change | Literal["eased", "downgraded", "reminder", "mentioned"]

# Built once, which takes longer than to run it: a pass asks several times for each segment.
_OPEN_INCIDENT = select(IncidentRow).filter_by(
    monitor=bindparam("monitor"), kind=bindparam("kind"), segment=bindparam("segment"), closed=None
)


@dataclass(frozen=True)
class IncidentChange:
    id: int
    monitor: str
    segment: str | None
    kind: Kind
    severity: str
    event: Change
    detail: str
    muted: bool  # by trial mode or a snooze, so nobody is to be paged


class Incidents:
    """One monitor's incidents, inside one transaction."""

    def __init__(self, session: Session, monitor: Monitor, now: datetime) -> None:
        self._session, self._monitor, self._now = session, monitor, now
        self.monitor = monitor.name
        self.changes: list[IncidentChange] = []
        self._window: int | None = None
        self._causes: list[str] = []
        self._title: str | None = None

    def because_of(self, window: int, causes: Sequence[str], title: str | None) -> None:
        """The window that the news of drift comes from, from here on."""
        self._window, self._causes, self._title = window, list(causes), title

    def all_open(self) -> Sequence[IncidentRow]:
        return open_incidents(self._session, self._monitor.name)

    def find(self, kind: Kind, segment: str) -> IncidentRow | None:
        which = {"monitor": self.monitor, "kind": kind, "segment": segment}
        return self._session.scalar(_OPEN_INCIDENT, which)

    def open(
        self,
        kind: Kind,
        segment: str,
        detail: str,
        severity: Severity = "page",
        *,
        silent: bool = False,
    ) -> None:
        """Open the incident, or bring the open one's detail up to date.

        `silent`: another message tells of it, so it counts as told.
        """
        if incident := self.find(kind, segment):
            incident.detail, incident.severity = detail, severity
            self._point_at_window(incident)
            return
        incident = self._new(kind, segment, detail, severity)
        self._point_at_window(incident)
        incident.first_window = incident.latest_window
        self._session.add(incident)
        self._session.flush()
        muted = self._is_muted(incident)
        if silent and not muted:
            incident.last_alert = self._now
        elif not muted:
            self._queue(incident, "opened")
        self._note(incident, kind, "opened", muted)

    def worsen(self, kind: Kind, segment: str, detail: str) -> None:
        """Whoever acknowledged the incident has not seen this."""
        if incident := self.find(kind, segment):
            incident.detail, incident.acknowledged = detail, None
            self._point_at_window(incident)
            muted = self._is_muted(incident)
            incident.worsened_untold = True
            if not muted:
                self._tell_whats_untold(incident)
            self._note(incident, kind, "worsened", muted)

    def ease(self, kind: Kind, segment: str, detail: str) -> None:
        if incident := self.find(kind, segment):
            incident.detail = detail
            if incident.last_alert and not self._is_muted(incident):
                self._queue(incident, "eased")

    def close(
        self,
        kind: Kind,
        segment: str,
        detail: str,
        *,
        silent: bool = False,
        to_notice: bool = False,
    ) -> None:
        """`to_notice`: a notice takes its place, so this is no all-clear."""
        incident = self.find(kind, segment)
        if incident is None:
            return
        incident.title = incident_title(incident)  # while its text still holds the cause
        incident.closed, incident.detail = self._now, detail
        # Whoever heard of it hears that it is over, even during a snooze.
        told = incident.last_alert is not None and not self._monitor.trial
        if told and not silent:
            self._queue(incident, "downgraded" if to_notice else "closed")
        has_channels = bool(self._monitor.channels(incident.severity == "page"))
        self._note(
            incident, kind, "closed", not told and (has_channels or self._is_muted(incident))
        )

    def mention(self, kind: Kind, segment: str, detail: str) -> bool:
        """Queue a single notice, which opens nothing. False if nobody can be told just now."""
        over = self._new(kind, segment, detail, "notice")
        if not self._monitor.channels(page=False) or self._is_muted(over):
            return False
        over.closed = self._now
        self._session.add(over)
        self._queue(over, "mentioned")
        return True

    def remind(self) -> None:
        """Queue the reminders that are due, and the news that was muted until now."""
        every = self._monitor.remind
        for incident in self.all_open():
            if incident.acknowledged or self._is_muted(incident):
                continue
            if incident.last_alert is None or incident.worsened_untold:
                self._tell_whats_untold(incident)
            elif every and incident.severity == "page" and self._now - incident.last_alert >= every:
                self._queue(incident, "reminder")

    def _new(self, kind: Kind, segment: str, detail: str, severity: Severity) -> IncidentRow:
        return IncidentRow(
            monitor=self._monitor.name,
            segment=segment,
            kind=kind,
            severity=severity,
            detail=detail,
            opened=self._now,
        )

    def _point_at_window(self, incident: IncidentRow) -> None:
        if incident.kind == "drift" and self._window is not None:
            incident.latest_window = self._window
            incident.causes = self._causes or incident.causes
            incident.title = self._title or incident.title

    def _note(self, incident: IncidentRow, kind: Kind, event: Change, muted: bool) -> None:
        where = incident.id, incident.monitor, incident.segment or None
        self.changes.append(
            IncidentChange(*where, kind, incident.severity, event, incident.detail, muted)
        )

    def _tell_whats_untold(self, incident: IncidentRow) -> None:
        self._queue(incident, "opened" if incident.last_alert is None else "worsened")
        incident.worsened_untold = False

    def _is_muted(self, incident: IncidentRow) -> bool:
        monitor = self._monitor
        if incident.kind == "silence" and not is_working(
            monitor.working_hours, monitor.zone, self._now
        ):
            return True
        return monitor.trial or not self._snoozed.isdisjoint(("", incident.segment))

    @cached_property
    def _snoozed(self) -> set[str]:
        return {row.segment for row in active_snoozes(self._session, self.monitor, self._now)}

    @cached_property
    def _waiting(self) -> set[tuple[int, str]]:
        """Each incident and channel with an undelivered alert."""
        query = select(AlertRow.incident_id, AlertRow.channel).filter_by(delivered=None)
        return {(incident, channel) for incident, channel in self._session.execute(query)}

    def _queue(self, incident: IncidentRow, event: Event) -> None:
        keys = {channel.key for channel in self._monitor.channels(is_page(incident, event))}
        if not keys:
            return  # stays untold, so that a channel added later hears of it
        if event == "reminder":  # a channel that is down need not come back to a pile of them
            keys = {key for key in keys if (incident.id, key) not in self._waiting}
        self._session.add_all(
            AlertRow(
                incident=incident,
                event=event,
                detail=incident.detail,
                created=self._now,
                channel=key,
                window_number=self._window or incident.latest_window,
                causes=incident.causes,
            )
            for key in keys
        )
        incident.last_alert = self._now


def is_page(incident: IncidentRow, event: str) -> bool:
    """Whether that news goes where pages do. That one fault of several has ended wakes nobody."""
    return incident.severity == "page" and event != "eased"


def open_incidents(session: Session, monitor: str) -> Sequence[IncidentRow]:
    query = select(IncidentRow).filter_by(monitor=monitor, closed=None).order_by(IncidentRow.id)
    return session.scalars(query).all()


def active_snoozes(session: Session, monitor: str, now: datetime) -> Sequence[SnoozeRow]:
    query = select(SnoozeRow).filter_by(monitor=monitor).where(SnoozeRow.until > now)
    return session.scalars(query).all()


def snooze(session: Session, monitor: str, segment: str | None, until: datetime) -> None:
    if segment and not (
        session.get(SegmentRow, (monitor, segment))
        or any(row.segment == segment for row in open_incidents(session, monitor))
    ):
        raise DriftguardError(f"the monitor {monitor} has no segment {segment!r}")
    session.merge(SnoozeRow(monitor=monitor, segment=segment or "", until=until))
