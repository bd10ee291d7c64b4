"""A clock that leaps ahead, which only later passes can tell from a monitor that was switched off.

The pass goes by the clock, but nothing is deleted by it until it has kept to its new time. If it
comes back instead, so does every time that it put in the ledger.
"""

from datetime import datetime, timedelta

from sqlalchemy import select, update
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.queries import monitor_row
from driftguard.monitoring.ledger.schema import (
    AlertRow,
    Base,
    IncidentRow,
    MonitorRow,
    SnoozeRow,
    UtcTime,
)

LEAP = timedelta(days=2)  # from one pass to the next
FAR_LEAP = timedelta(days=45)  # more than any schedule leaves between two passes
DOUBTED_FOR = timedelta(days=7)
_SLACK = timedelta(hours=1)  # between the clocks of two workers


def believed_time(session: Session, monitor: str, now: datetime) -> datetime:
    """Take note of a pass's clock. Returns a time that has surely come."""
    row = monitor_row(session, monitor)
    trusted, doubted = row.trusted_time or now, row.doubted_time
    if doubted and trusted - _SLACK <= now < doubted - _SLACK:
        _turn_back(session, monitor, later_than=now + _SLACK, to=trusted)
        doubted = None
    elif doubted and now - doubted >= DOUBTED_FOR:
        # This pass may be a leap of its own, so it vouches only for those before it.
        trusted, doubted = min(now, max(doubted, row.last_success or doubted)), None
    if doubted is None and now - trusted > LEAP:
        doubted = now
    row.trusted_time, row.doubted_time = trusted if doubted else max(trusted, now), doubted
    return min(now, trusted + (now - doubted)) if doubted else now


def has_just_leapt_far(row: MonitorRow, now: datetime) -> bool:
    return row.doubted_time == now and now - (row.trusted_time or now) > FAR_LEAP


def _turn_back(session: Session, monitor: str, later_than: datetime, to: datetime) -> None:
    session.flush()
    own_incidents = select(IncidentRow.id).filter_by(monitor=monitor)
    owned = {
        table: table.c.monitor == monitor
        for table in Base.metadata.sorted_tables
        if "monitor" in table.c and table is not SnoozeRow.__table__  # which are meant to lie ahead
    }
    tables = Base.metadata.tables
    owned[tables[MonitorRow.__tablename__]] = MonitorRow.name == monitor
    owned[tables[AlertRow.__tablename__]] = AlertRow.incident_id.in_(own_incidents)
    for table, is_own in owned.items():
        for column in table.columns:
            if isinstance(column.type, UtcTime):
                ahead = update(table).where(is_own, column > later_than)
                session.connection().execute(ahead.values({column: to}))
    session.expire_all()
