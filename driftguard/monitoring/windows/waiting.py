"""Images that are in the ledger and wait for their window."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import fields
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.database import VALUES_PER_QUERY, Ledger
from driftguard.monitoring.ledger.schema import ChunkRow, ImageRow
from driftguard.monitoring.windows.splitting import Entry

if TYPE_CHECKING:
    from driftguard.features.scores import Scores


def waiting_entries(session: Session, monitor: str, segment: str, backfill: bool) -> list[Entry]:
    columns = (getattr(ImageRow, field.name) for field in fields(Entry))
    query = select(*columns).filter_by(
        monitor=monitor, window_number=None, segment=segment, backfill=backfill
    )
    return [Entry(*row) for row in session.execute(query.order_by(ImageRow.id))]


def put_in_window(session: Session, entries: Sequence[Entry], number: int) -> None:
    """Also deletes the scores that no image waits for any longer."""
    connection = session.connection()
    for start in range(0, len(entries), VALUES_PER_QUERY):
        ids = [entry.id for entry in entries[start : start + VALUES_PER_QUERY]]
        waiting = update(ImageRow).where(ImageRow.id.in_(ids), ImageRow.window_number.is_(None))
        assigned = connection.execute(waiting.values(window_number=number, chunk=None))
        if assigned.rowcount < len(ids):
            raise RuntimeError("Another run has put some of these images in a window.")
    for chunk in {entry.chunk for entry in entries if entry.chunk is not None}:
        if not session.scalar(select(ImageRow.id).filter_by(chunk=chunk).limit(1)):
            connection.execute(delete(ChunkRow).filter_by(id=chunk))


class WaitingScores:
    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._chunk = lru_cache(maxsize=8)(self._read_chunk)

    def of(self, scored: Sequence[Entry]) -> Scores:
        """In the entries' order; there must be at least one."""
        from driftguard.features.scores import Scores

        rows: dict[int | None, list[tuple[int, int]]] = defaultdict(list)
        for position, entry in enumerate(scored):
            assert entry.chunk_row is not None
            rows[entry.chunk].append((position, entry.chunk_row))
        parts = [self._chunk(chunk)[[row for _, row in pairs]] for chunk, pairs in rows.items()]
        positions = [position for pairs in rows.values() for position, _ in pairs]
        return Scores.concat(parts)[sorted(range(len(scored)), key=positions.__getitem__)]

    def _read_chunk(self, chunk: int) -> Scores:
        from driftguard.features.scores import Scores

        with self._ledger.begin() as session:
            return Scores.from_bytes(session.get_one(ChunkRow, chunk).parquet)
