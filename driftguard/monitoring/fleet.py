"""The state of every monitor and segment now, worst first."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from itertools import islice
from typing import Literal, get_args

from cronsim import CronSim
from sqlalchemy.orm import Session

from driftguard.monitoring.alerting.incidents import active_snoozes, open_incidents
from driftguard.monitoring.alerting.titles import incident_title
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.queries import latest_windows, real_segments
from driftguard.monitoring.ledger.schema import IncidentRow, MonitorRow, SegmentRow, WindowRow
from driftguard.storage.listing import natural_order

State = Literal["fault", "failing", "silent", "stale", "notice", "waiting", "healthy"]
STATES: tuple[State, ...] = get_args(State)
STATE_NAMES: dict[State, str] = {
    "fault": "Fault",
    "failing": "Failing",
    "silent": "Silent",
    "stale": "Not run lately",
    "notice": "Notice",
    "waiting": "No verdict yet",
    "healthy": "Healthy",
}
MISSED_PASSES = 3
LEAST_PATIENCE = timedelta(minutes=15)  # a pass itself can take minutes

_OF_A_PAGE: dict[str, State] = {"drift": "fault", "unreadable": "fault", "silence": "silent"}


@dataclass(frozen=True)
class SegmentState:
    monitor: str
    segment: str  # "" in a monitor that has none
    state: State
    cause: str  # in a few words; empty where all is well
    since: datetime | None
    incident: IncidentRow | None  # the one that decides the state
    others: Sequence[IncidentRow]  # that are open too
    window: WindowRow | None  # the latest
    snoozed_until: datetime | None

    @property
    def urgency(self) -> tuple[int, bool, float]:
        """Within a state, what nobody has seen to comes first, and then the newest."""
        seen = bool(self.snoozed_until or (self.incident and self.incident.acknowledged))
        if self.incident is None:
            return STATES.index(self.state), False, 0
        return STATES.index(self.state), seen, -self.incident.opened.timestamp()


@dataclass(frozen=True)
class MonitorStatus:
    monitor: Monitor
    last_success: datetime | None
    failed_passes: int
    segments: Sequence[SegmentState]


def monitor_status(
    session: Session, monitor: Monitor, now: datetime, only: str | None = None
) -> MonitorStatus:
    """`only`: the one segment that is wanted."""
    name = monitor.name
    row = session.get(MonitorRow, name)
    last_success, failed = (row.last_success, row.failed_passes) if row else (None, 0)
    stale = last_success is None or now > _overdue_after(monitor, last_success)
    incidents: dict[str, list[IncidentRow]] = defaultdict(list)
    failure: list[IncidentRow] = []
    for incident in open_incidents(session, name):
        of_all = incident.kind == "failure" and not incident.segment
        (failure if of_all else incidents[incident.segment]).append(incident)
    snoozes = {snooze.segment: snooze.until for snooze in active_snoozes(session, name, now)}
    wanted = [~WindowRow.backfill] + ([] if only is None else [SegmentRow.name == only])
    windows = {window.segment: window for window in latest_windows(session, name, *wanted)}

    def state_of(segment: str) -> SegmentState:
        found = sorted([*incidents[segment], *failure], key=lambda i: STATES.index(state_in(i)))
        window, worst = windows.get(segment), found[0] if found else None
        until = max(filter(None, (snoozes.get(""), snoozes.get(segment))), default=None)
        state: State
        if stale and (worst is None or state_in(worst) == "notice"):
            state, worst, since = "failing" if failed else "stale", None, last_success
            cause = "No pass has succeeded" + (" lately" if last_success else " yet")
        elif worst:
            state, cause, since = state_in(worst), incident_title(worst), began(worst, window)
        else:
            judged = window is not None and window.result["status"] != "insufficient_data"
            state, cause, since = "healthy" if judged else "waiting", "", None
        others = [incident for incident in found if incident is not worst]
        return SegmentState(name, segment, state, cause, since, worst, others, window, until)

    watched = session.scalars(real_segments(name).filter_by(retired=False))
    names = sorted({*watched, *incidents}, key=natural_order) or [""]
    states = [state_of(segment) for segment in names if only in (None, segment)]
    return MonitorStatus(monitor, last_success, failed, worst_first(states))


def worst_first(segments: Sequence[SegmentState]) -> list[SegmentState]:
    return sorted(segments, key=lambda segment: segment.urgency)


def began(incident: IncidentRow, window: WindowRow | None) -> datetime:
    """As its alert says: images may have drifted for a while before a pass came to judge them."""
    drifting = window.drift_started if window and incident.kind == "drift" else None
    return min(incident.opened, drifting or incident.opened)


def state_in(incident: IncidentRow) -> State:
    """Of a segment for which this incident is open."""
    return "notice" if incident.severity == "notice" else _OF_A_PAGE.get(incident.kind, "failing")


def _overdue_after(monitor: Monitor, last_success: datetime) -> datetime:
    if monitor.cron is None:
        return last_success + max(MISSED_PASSES * monitor.interval, LEAST_PATIENCE)
    ticks = islice(CronSim(monitor.cron, last_success.astimezone(monitor.zone)), MISSED_PASSES - 1)
    due: datetime = max(ticks, default=last_success)
    return due + LEAST_PATIENCE
