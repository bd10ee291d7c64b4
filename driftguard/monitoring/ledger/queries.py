"""The rows and selections that many parts of a monitor ask the ledger for."""

from sqlalchemy import ColumnElement, Select, select
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.schema import MonitorRow, SegmentRow, WindowRow


def monitor_row(session: Session, name: str) -> MonitorRow:
    row = session.get(MonitorRow, name)
    if row is None:
        session.add(row := MonitorRow(name=name))
        session.flush()
    return row


def lock_labels(session: Session, monitor: str) -> None:
    """Until the transaction ends, so that no count misses a label. SQLite has locked all anyway."""
    session.execute(select(MonitorRow.name).filter_by(name=monitor).with_for_update())


def segment_row(session: Session, monitor: str, name: str) -> SegmentRow:
    row = session.get(SegmentRow, (monitor, name))
    if row is None:
        session.add(row := SegmentRow(monitor=monitor, name=name))
        session.flush()
    return row


def real_segments(monitor: str) -> Select[str]:
    """Those not retired. The nameless one is made before any image shows if there are others."""
    real = (SegmentRow.name != "") | SegmentRow.last_arrival.is_not(None)
    return select(SegmentRow.name).filter_by(monitor=monitor, retired=False).where(real)


def newest_windows(monitor: str, segment: str) -> Select[WindowRow]:
    query = select(WindowRow).filter_by(monitor=monitor, segment=segment)
    return query.order_by(WindowRow.end_time.desc(), WindowRow.number.desc())


def latest_windows(
    session: Session, monitor: str, *meeting: ColumnElement[bool]
) -> list[WindowRow]:
    """Of each segment that has one, in the order of their names."""
    own = select(WindowRow.number).filter_by(monitor=monitor, segment=SegmentRow.name)
    newest = own.where(*meeting).order_by(WindowRow.end_time.desc(), WindowRow.number.desc())
    numbers = select(newest.limit(1).correlate(SegmentRow).scalar_subquery()).select_from(
        SegmentRow
    )
    chosen = WindowRow.number.in_(numbers.where(SegmentRow.monitor == monitor))
    rows = session.scalars(select(WindowRow).filter_by(monitor=monitor).where(chosen))
    return sorted(rows, key=lambda row: row.segment)
