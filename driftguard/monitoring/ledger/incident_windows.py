"""The windows that a drift incident rests on."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.queries import newest_windows
from driftguard.monitoring.ledger.schema import IncidentRow, WindowRow

MAX_WINDOWS = 40


def windows_of(session: Session, incident: IncidentRow) -> Sequence[WindowRow]:
    """The latest of them, newest first. The calm ones that ended it are not among them."""
    if incident.kind != "drift":
        return ()
    query = newest_windows(incident.monitor, incident.segment).filter_by(backfill=False)
    if incident.first_window:
        query = query.where(WindowRow.number >= incident.first_window)
    else:  # it was opened by an earlier release
        query = query.where(WindowRow.alerting, WindowRow.judged >= incident.opened)
    if incident.latest_window:
        query = query.where(WindowRow.number <= incident.latest_window)
    elif incident.closed:
        query = query.where(WindowRow.judged <= incident.closed)
    return session.scalars(query.limit(MAX_WINDOWS)).all()


def incident_of(session: Session, window: WindowRow) -> IncidentRow | None:
    """The drift incident that was open after it."""
    if not window.alerting:
        return None
    query = select(IncidentRow).filter_by(
        monitor=window.monitor, segment=window.segment, kind="drift"
    )
    begun = (IncidentRow.first_window <= window.number) | (
        IncidentRow.first_window.is_(None) & (IncidentRow.opened <= window.judged)
    )
    return session.scalar(query.where(begun).order_by(IncidentRow.id.desc()).limit(1))
