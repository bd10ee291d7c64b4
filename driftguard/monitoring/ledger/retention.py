"""Deleting old windows. What was seen is remembered for ever, so nothing is taken again."""

import math
from datetime import datetime
from typing import get_args

from sqlalchemy import delete, func, select

from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.queries import lock_labels
from driftguard.monitoring.ledger.schema import (
    AlertRow,
    ImageRow,
    IncidentRow,
    WaitingLabelRow,
    WindowRow,
)
from driftguard.monitoring.ledger.state_folder import Picture, StateFolder, remove


def delete_old_windows(ledger: Ledger, folder: StateFolder, cutoff: datetime, now: datetime) -> int:
    """Those judged before the cutoff, and labels that have waited as long. Counts the windows."""
    query = select(WindowRow.number).filter_by(monitor=folder.monitor)
    kept = query.where(WindowRow.judged.between(cutoff, now)).order_by(WindowRow.number).limit(1)
    with ledger.begin() as session:
        # One that follows a younger one only looks old: its pass had a clock that was behind.
        first_kept = session.scalar(kept) or math.inf
        old = session.scalars(query.where(WindowRow.judged < cutoff))
        numbers = [number for number in old if number < first_kept]
        lock_labels(session, folder.monitor)
        waiting = delete(WaitingLabelRow).filter_by(monitor=folder.monitor)
        session.connection().execute(waiting.where(WaitingLabelRow.received < cutoff))
    for number in numbers:
        # Files first: after a crash the row is still there, and leads to another attempt.
        remove(folder.scores(number))
        remove(folder.report(number))
        for name in get_args(Picture):
            remove(folder.picture(number, name))
        with ledger.begin() as session:
            lock_labels(session, folder.monitor)
            session.execute(
                delete(ImageRow).filter_by(monitor=folder.monitor, window_number=number)
            )
            session.execute(delete(WindowRow).filter_by(monitor=folder.monitor, number=number))
    return len(numbers)


def earliest_end(ledger: Ledger, monitor: str) -> datetime | None:
    with ledger.begin() as session:
        return session.scalar(select(func.min(WindowRow.end_time)).filter_by(monitor=monitor))


def delete_old_incidents(ledger: Ledger, monitor: str, cutoff: datetime) -> None:
    undelivered = select(AlertRow.incident_id).filter_by(delivered=None)
    old = select(IncidentRow).filter_by(monitor=monitor).where(IncidentRow.closed < cutoff)
    with ledger.begin() as session:
        for incident in session.scalars(old.where(IncidentRow.id.not_in(undelivered))).all():
            session.execute(delete(AlertRow).filter_by(incident_id=incident.id))
            session.delete(incident)
