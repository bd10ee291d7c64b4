"""Files that could not be read. Each is taken only once it has settled, so often a window late."""

from collections.abc import Sequence

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.queries import newest_windows
from driftguard.monitoring.ledger.schema import ImageRow, UnsettledRow, WindowRow
from driftguard.rendering.context import Latecomer

_MOST_WINDOWS_BACK = 500


def latest_unreadable(
    session: Session, monitor: str, segment: str | None, count: int
) -> Sequence[ImageRow]:
    """Newest first, whether or not a window lists them yet."""
    query = select(ImageRow).filter_by(monitor=monitor).where(ImageRow.problem.is_not(None))
    query = query if segment is None else query.filter_by(segment=segment)
    return session.scalars(query.order_by(ImageRow.id.desc()).limit(count)).all()


def still_tried(
    session: Session, monitor: str, segment: str | None, count: int
) -> Sequence[UnsettledRow]:
    """Folders and tables first, and then the newest."""
    query = select(UnsettledRow).filter_by(monitor=monitor).where(UnsettledRow.name != "")
    if segment is not None:
        query = query.where(UnsettledRow.segment.in_([segment, f"{segment}/"]))
    order = UnsettledRow.trouble != "gap", UnsettledRow.first_seen.desc(), UnsettledRow.name.desc()
    return session.scalars(query.order_by(*order).limit(count)).all()


def latecomers(session: Session, window: WindowRow) -> dict[str, Latecomer]:
    """By name, those that the window lists although they belong to an earlier one's time."""
    spans = newest_windows(window.monitor, window.segment).filter_by(backfill=window.backfill)
    spans = spans.where(WindowRow.number < window.number).limit(_MOST_WINDOWS_BACK)
    earlier = session.execute(
        spans.with_only_columns(WindowRow.number, WindowRow.start_time, WindowRow.end_time)
    ).all()
    if not earlier:
        return {}
    files = select(ImageRow.name, ImageRow.time).where(
        ImageRow.monitor == window.monitor,
        ImageRow.window_number == window.number,
        ImageRow.problem.is_not(None),
        ImageRow.time < window.start_time,
    )
    return {
        name: Latecomer(time, next((n for n, start, end in earlier if start <= time <= end), None))
        for name, time in session.execute(files)
    }
