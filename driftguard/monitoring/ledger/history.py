"""Past windows as plain JSON values."""

from collections.abc import Iterable
from typing import Any

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import WindowRow
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.ledger.verdicts import stored_verdict
from driftguard.storage.names import public_name


def read_history(
    config: Config, monitor: str | None = None, segment: str | None = None, last: int | None = None
) -> list[dict[str, Any]]:
    """One object a window, oldest first."""
    names = [each.name for each in config.select(monitor)]
    query = select(WindowRow).where(WindowRow.monitor.in_(names))
    if segment is not None:
        query = query.filter_by(segment=segment)
    newest_first = WindowRow.end_time.desc(), WindowRow.monitor.desc(), WindowRow.number.desc()
    with Ledger(config.ledger) as ledger, ledger.begin() as session:
        rows = session.scalars(query.order_by(*newest_first).limit(last)).all()
    return [describe_window(config, row) for row in reversed(rows)]


def windows_numbered(session: Session, monitor: str, numbers: Iterable[int]) -> list[WindowRow]:
    """Those that a user has named, each once and in order."""
    windows = []
    for number in sorted(set(numbers)):
        if (window := session.get(WindowRow, (monitor, number))) is None:
            raise DriftguardError(f"there is no window {number}; see `driftguard history`")
        windows.append(window)
    return windows


def describe_window(config: Config, row: WindowRow) -> dict[str, Any]:
    folder = StateFolder(config, row.monitor)
    return {
        "monitor": row.monitor,
        "window": row.number,
        "segment": row.segment or None,
        "start": row.start_time.isoformat(),
        "end": row.end_time.isoformat(),
        **stored_verdict(row),
        "measured_accuracy": row.measured_accuracy,
        "accuracy_of_labelled": row.n_correct / row.n_labelled if row.n_labelled else None,
        "n_labelled": row.n_labelled,
        "n_correct": row.n_correct,
        "n_files": row.n_files,
        "reference_version": row.reference_version,
        "evidence": row.evidence,
        "alerting": row.alerting,
        "backfill": row.backfill,
        "report": public_name(folder.report(row.number)),
        "scores": public_name(folder.scores(row.number)),
    }
