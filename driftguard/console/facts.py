"""What each page shows, read from the ledger. The JSON routes give the same."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime

from sqlalchemy import select, tuple_
from sqlalchemy.orm import Session

from driftguard.console.site import NotFound, Site
from driftguard.monitoring.alerting.delivery import undelivered
from driftguard.monitoring.alerting.incidents import active_snoozes
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.fleet import (
    STATES,
    MonitorStatus,
    SegmentState,
    State,
    monitor_status,
    worst_first,
)
from driftguard.monitoring.ledger.incident_windows import windows_of
from driftguard.monitoring.ledger.queries import newest_windows
from driftguard.monitoring.ledger.schema import (
    ActionRow,
    IncidentRow,
    SegmentRow,
    VersionRow,
    WindowRow,
)

WINDOWS_PER_PAGE = 60
MOST_ROWS = 50  # of incidents, versions and actions


@dataclass(frozen=True)
class Fleet:
    now: datetime
    monitors: Sequence[MonitorStatus]
    segments: Sequence[SegmentState]  # worst first
    undelivered: dict[str, int]  # by monitor: alerts that a channel has refused

    @classmethod
    def read(cls, site: Site) -> "Fleet":
        now, monitors = datetime.now(UTC), site.config.monitors
        with site.ledger.reading() as session:
            statuses = [monitor_status(session, monitor, now) for monitor in monitors.values()]
            refused = {
                name: sum(bool(alert.last_error) for alert in undelivered(session, name))
                for name in monitors
            }
        segments = worst_first([segment for each in statuses for segment in each.segments])
        return cls(now, statuses, segments, refused)

    @property
    def counts(self) -> dict[State, int]:
        counted = Counter(segment.state for segment in self.segments)
        return {state: counted[state] for state in STATES if counted[state]}


@dataclass(frozen=True)
class Segment:
    monitor: Monitor
    name: str
    state: SegmentState | None  # None once it is retired
    windows: Sequence[WindowRow]  # newest first
    has_older: bool
    incidents: Sequence[IncidentRow]
    versions: Sequence[VersionRow]
    in_use: VersionRow | None
    snoozes: dict[str, datetime]
    actions: Sequence[ActionRow]

    @classmethod
    def read(cls, site: Site, monitor_name: str, name: str, before: int | None) -> "Segment":
        """`before`: the window that the page's windows are older than."""
        monitor, where = site.monitor(monitor_name), {"monitor": monitor_name, "segment": name}
        with site.ledger.reading() as session:
            states = monitor_status(session, monitor, datetime.now(UTC), only=name).segments
            if not states and not session.get(SegmentRow, (monitor_name, name)):
                raise NotFound("There is no segment of that name.")
            query = newest_windows(monitor_name, name).limit(WINDOWS_PER_PAGE + 1)
            if before:
                last = site.window(session, monitor_name, before)
                position = tuple_(WindowRow.end_time, WindowRow.number)
                query = query.where(position < (last.end_time, last.number))
            windows = session.scalars(query).all()
            incidents = select(IncidentRow).filter_by(**where).order_by(IncidentRow.opened.desc())
            versions = select(VersionRow).filter_by(**where).order_by(VersionRow.number.desc())
            actions = select(ActionRow).filter_by(monitor=monitor_name)
            actions = actions.where(ActionRow.segment.in_([name, ""])).order_by(ActionRow.id.desc())
            return cls(
                monitor,
                name,
                states[0] if states else None,
                windows[:WINDOWS_PER_PAGE],
                len(windows) > WINDOWS_PER_PAGE,
                session.scalars(incidents.order_by(IncidentRow.id.desc()).limit(MOST_ROWS)).all(),
                session.scalars(versions.limit(MOST_ROWS)).all(),
                _in_use(session, monitor_name, name),
                _snoozes(session, monitor_name, name),
                session.scalars(actions.limit(MOST_ROWS)).all(),
            )


@dataclass(frozen=True)
class Incident:
    monitor: Monitor
    row: IncidentRow
    windows: Sequence[WindowRow]  # newest first
    superseded: bool  # by a later drift incident, which accepting would close unseen
    last_before: WindowRow | None  # the segment's last window from before the trouble
    in_use: VersionRow | None
    snoozes: dict[str, datetime]
    actions: Sequence[ActionRow]

    @classmethod
    def read(cls, site: Site, number: int) -> "Incident":
        with site.ledger.reading() as session:
            row = site.incident(session, number)
            windows = windows_of(session, row)
            earlier = newest_windows(row.monitor, row.segment).filter_by(backfill=False)
            earlier = earlier.where(WindowRow.end_time <= row.opened)
            if windows:
                earlier = earlier.where(WindowRow.number < windows[-1].number, ~WindowRow.alerting)
            later = select(IncidentRow.id).filter_by(
                monitor=row.monitor, segment=row.segment, kind="drift"
            )
            actions = select(ActionRow).filter_by(monitor=row.monitor, incident_id=row.id)
            actions = actions.where(ActionRow.time >= row.opened).order_by(ActionRow.id.desc())
            return cls(
                site.monitor(row.monitor),
                row,
                windows,
                session.scalar(later.where(IncidentRow.id > row.id).limit(1)) is not None,
                session.scalar(earlier.limit(1)),
                _in_use(session, row.monitor, row.segment),
                _snoozes(session, row.monitor, row.segment),
                session.scalars(actions.limit(MOST_ROWS)).all(),
            )

    @property
    def acceptable(self) -> list[int]:
        """The windows on offer as normal: none once another reference has taken over."""
        if self.in_use is None or self.superseded or (self.row.closed and not self.row.false_alarm):
            return []
        judged = (w for w in self.windows if w.reference_version == self.in_use.number)
        return sorted(window.number for window in judged if window.result["n_images"])


def _snoozes(session: Session, monitor: str, segment: str) -> dict[str, datetime]:
    """The segment's own, and under "" the whole monitor's."""
    snoozes = active_snoozes(session, monitor, datetime.now(UTC))
    return {each.segment: each.until for each in snoozes if each.segment in ("", segment)}


def _in_use(session: Session, monitor: str, segment: str) -> VersionRow | None:
    row = session.get(SegmentRow, (monitor, segment))
    return session.get(VersionRow, (monitor, segment, row.version)) if row and row.version else None
