"""What could not be read yet. Only what is in a file condemns it; the rest get a week."""

from collections.abc import Collection, Sequence
from datetime import datetime, timedelta
from typing import NamedTuple

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from driftguard.images.file_reader import is_out_of_reach
from driftguard.images.sources.source import key_of
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY
from driftguard.monitoring.ledger.schema import Trouble, UnsettledRow
from driftguard.monitoring.sources.arrivals import Arrival, storable
from driftguard.monitoring.windows.splitting import GIVEN_UP
from driftguard.storage.listing import Gap

PATIENCE = timedelta(weeks=1)


class Condemned(NamedTuple):
    arrival: Arrival
    reason: str
    since: datetime


def trouble_of(arrival: Arrival, reason: str) -> Trouble:
    """A part's reasons are those of its writer, and stay as they are."""
    return "out_of_reach" if is_out_of_reach(reason) and not _is_in_a_part(arrival) else "damaged"


def _is_in_a_part(arrival: Arrival) -> bool:
    return bool(arrival.listed.part) and not arrival.listed.only_named


class Unsettled:
    """Timed by our own clock: a file that is being copied can show any modification time."""

    def __init__(self, monitor: Monitor, now: datetime, backfill: bool) -> None:
        self._monitor, self._now, self._backfill = monitor, now, backfill
        self.waiting: dict[bytes, Trouble] = {}  # of what this pass has tried

    def condemned(self, session: Session, failed: Sequence[tuple[Arrival, str]]) -> list[Condemned]:
        """Those whose time is up. The others are noted."""
        if not failed:
            return []
        rows = select(UnsettledRow).filter_by(monitor=self._monitor.name)
        rows = rows.where(UnsettledRow.key.in_(arrival.key for arrival, _ in failed))
        known, found = {row.key: row for row in session.scalars(rows)}, []
        for arrival, reason in failed:
            trouble, row = trouble_of(arrival, reason), known.get(arrival.key)
            since = min(row.first_seen, self._now) if row and row.trouble == trouble else self._now
            # A part was whole, so waiting would change nothing.
            at_once = _is_in_a_part(arrival) or arrival.listed.fleeting or self._backfill
            overdue = self._now - since >= PATIENCE
            if trouble == "damaged" and (at_once or self._now - since >= self._monitor.settle):
                found.append(Condemned(arrival, reason, since))
            # It takes two passes, as the clock of one may be wrong.
            elif overdue and row and row.overdue and arrival.key not in self.waiting:
                found.append(Condemned(arrival, reason + GIVEN_UP, since))
            else:
                row = row or self._new_row(session, arrival.key)
                row.first_seen, row.trouble, row.overdue = since, trouble, overdue
                row.segment, row.name, row.problem = arrival.segment, arrival.name, reason
                row.time = row.time or arrival.time
                row.backfill &= self._backfill
                self.waiting[arrival.key] = trouble
        return found

    def remove(self, session: Session, keys: Sequence[bytes]) -> None:
        rows = delete(UnsettledRow).filter_by(monitor=self._monitor.name)
        for start in range(0, len(keys), VALUES_PER_QUERY):
            some = keys[start : start + VALUES_PER_QUERY]
            session.connection().execute(rows.where(UnsettledRow.key.in_(some)))
        for key in keys:
            self.waiting.pop(key, None)

    def segments_out_of_reach(self, session: Session) -> set[str]:
        query = select(UnsettledRow.segment).distinct()
        return set(
            session.scalars(query.filter_by(monitor=self._monitor.name, trouble="out_of_reach"))
        )

    def forget_vanished(
        self,
        session: Session,
        listed: Collection[Arrival],
        gaps: Collection[Gap],
        span: tuple[datetime, datetime] | None,
    ) -> list[str]:
        """Those that were finished or removed. Gives the names of any that went unseen."""
        if any(not gap.relative.endswith("/") for gap in gaps):
            return []  # a table's rows may name any file
        query = select(UnsettledRow.key, UnsettledRow.name, UnsettledRow.trouble)
        query = query.filter_by(monitor=self._monitor.name, backfill=self._backfill)
        if span:
            query = query.where(UnsettledRow.time >= span[0], UnsettledRow.time < span[1])
        keys, hidden = {each.key for each in listed}, tuple(f"{gap.name}/" for gap in gaps)
        gone = [
            row
            for row in session.execute(query.where(UnsettledRow.trouble != "gap"))
            if row.key not in keys and not row.name.startswith(hidden)
        ]
        self.remove(session, [row.key for row in gone])
        unseen = {row.name for row in gone if row.trouble == "out_of_reach"}
        return sorted(unseen.difference(each.name for each in listed))

    def note_gaps(self, session: Session, gaps: Collection[Gap]) -> dict[Gap, datetime]:
        """In place of those of the pass before. Gives the time since which each is there."""
        query = select(UnsettledRow).filter_by(monitor=self._monitor.name, trouble="gap")
        known, since = {row.key: row for row in session.scalars(query)}, {}
        for gap in gaps:
            key = key_of("gap", gap.relative)
            row = known.pop(key, None) or self._new_row(session, key)
            row.trouble, row.segment = "gap", gap.topmost
            row.name, row.problem = gap.name, storable(gap.reason)
            since[gap] = row.first_seen = min(row.first_seen, self._now)
        self.remove(session, [*known])
        return since

    def _new_row(self, session: Session, key: bytes) -> UnsettledRow:
        row = UnsettledRow(
            monitor=self._monitor.name, key=key, first_seen=self._now, backfill=self._backfill
        )
        session.add(row)
        return row
