"""Taking each image into the ledger exactly once."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import insert, select
from sqlalchemy.orm import Session

from driftguard.images.scored import OTHER_SETTINGS
from driftguard.images.sources.source import CHANGED
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY, Ledger
from driftguard.monitoring.ledger.schema import (
    ChunkRow,
    ImageRow,
    SeenRow,
    UnsettledRow,
    segment_row,
)
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.monitoring.windows.splitting import Entry, sample, split_into_windows
from driftguard.monitoring.windows.waiting import waiting_entries

if TYPE_CHECKING:
    from driftguard.features.scores import Scores


@dataclass
class Tally:
    taken: int = 0  # scored, or left out of the sample
    skipped: int = 0
    other_settings: Counter[str] = field(default_factory=Counter)  # of the skipped, by reason
    unsettled: dict[bytes, tuple[str, datetime]] = field(default_factory=dict)  # segment, since


class Intake:
    def __init__(self, ledger: Ledger, monitor: Monitor, now: datetime, backfill: bool) -> None:
        self._ledger, self._monitor, self._now, self._backfill = ledger, monitor, now, backfill
        self.tally = Tally()

    def unseen(self, arrivals: Iterable[Arrival]) -> list[Arrival]:
        """Those not yet taken, oldest first."""
        new: dict[bytes, Arrival] = {}
        remaining = iter(arrivals)
        while batch := {arrival.key: arrival for arrival in islice(remaining, VALUES_PER_QUERY)}:
            seen = seen_among(self._ledger, self._monitor.name, batch)
            new |= {key: arrival for key, arrival in batch.items() if key not in seen}
        return sorted(new.values(), key=lambda arrival: arrival.time)

    def divide_by_sample(self, arrivals: list[Arrival]) -> tuple[list[Arrival], list[Arrival]]:
        """Those to score, and those that their window's sample would leave out anyway."""
        monitor = self._monitor
        if monitor.sample is None:
            return arrivals, []
        by_segment = defaultdict(list)
        for arrival in arrivals:
            by_segment[arrival.segment].append(Entry(arrival.key, arrival.time, arrival.name))
        chosen: set[bytes] = set()
        for segment, new in by_segment.items():
            with self._ledger.begin() as session:
                waiting = waiting_entries(session, monitor.name, segment, self._backfill)
                closed_until = segment_row(session, monitor.name, segment).closed_until
            closed_until = None if self._backfill else closed_until
            for window in split_into_windows(waiting + new, monitor.window, closed_until):
                candidates = (e for e in window.entries if e.id is None or e.chunk is not None)
                chosen.update(entry.key for entry in sample(candidates, monitor.sample))
        # A file that may be half-written is opened all the same, or it could count twice.
        chosen.update(arrival.key for arrival in arrivals if self._may_be_half_written(arrival))
        left_out = [arrival for arrival in arrivals if arrival.key not in chosen]
        return [arrival for arrival in arrivals if arrival.key in chosen], left_out

    def take_unscored(self, arrivals: Sequence[Arrival]) -> None:
        with self._ledger.begin() as session:
            self._insert(session, [self._row(arrival) for arrival in arrivals])
        self.tally.taken += len(arrivals)

    def take(self, arrivals: Sequence[Arrival], scores: Scores, version: int) -> list[Arrival]:
        """Record one scored shard. Returns the files that changed before they were read."""
        if len(scores) + len(scores.skipped_at) != len(arrivals):
            raise RuntimeError("The scores are not those of this shard.")
        reasons = dict(zip(scores.skipped_at, (s.reason for s in scores.skipped), strict=True))
        scored = [arrival for position, arrival in enumerate(arrivals) if position not in reasons]
        failed = [(arrivals[position], reason) for position, reason in reasons.items()]
        scores = replace(scores, file_times=any(a.listed.captured is None for a in arrivals))
        parquet = (scores if self._monitor.keep_pixels else scores.without_pixels()).to_bytes()
        with self._ledger.begin() as session:
            rows = []
            if scored:
                chunk = ChunkRow(monitor=self._monitor.name, version=version, parquet=parquet)
                session.add(chunk)
                session.flush()
                rows += [self._row(a, chunk=chunk.id, chunk_row=n) for n, a in enumerate(scored)]
            for arrival, reason in failed:
                if reason != CHANGED and (since := self._settled_since(session, arrival)):
                    rows.append(self._row(arrival, problem=reason, arrived=since))
            self._insert(session, rows)
        self.tally.taken += len(scored)
        self.tally.skipped += len(rows) - len(scored)
        self.tally.other_settings.update(why for _, why in failed if why.startswith(OTHER_SETTINGS))
        return [arrival for arrival, reason in failed if reason == CHANGED]

    def forget_vanished(self, session: Session) -> None:
        """After a full scan: unsettled files that it did not find were finished or removed."""
        for row in session.scalars(select(UnsettledRow).filter_by(monitor=self._monitor.name)):
            if row.key not in self.tally.unsettled:
                session.delete(row)

    def _may_be_half_written(self, arrival: Arrival) -> bool:
        if (file := arrival.listed.file) is None or file.place.remote:
            return False
        return abs(self._now - file.modified) < self._monitor.settle

    def _settled_since(self, session: Session, arrival: Arrival) -> datetime | None:
        """Timed by our own clock: a file that is being copied can show any modification time."""
        if arrival.listed.part:
            return self._now  # its part was whole, so waiting would change nothing
        row = session.get(UnsettledRow, (self._monitor.name, arrival.key))
        since = row.first_seen if row else self._now
        if self._backfill or self._now - since >= self._monitor.settle:
            return since
        if row is None:
            session.add(UnsettledRow(monitor=self._monitor.name, key=arrival.key, first_seen=since))
        self.tally.unsettled[arrival.key] = arrival.segment, since
        return None

    def _row(self, arrival: Arrival, **outcome: object) -> dict[str, Any]:
        return {
            "monitor": self._monitor.name,
            "segment": arrival.segment,
            "key": arrival.key,
            "name": arrival.name,
            "time": arrival.time,
            "arrived": self._now,
            "backfill": self._backfill,
            **dict.fromkeys(("chunk", "chunk_row", "problem")),
            **outcome,
        }

    def _insert(self, session: Session, rows: list[dict[str, Any]]) -> None:
        """The primary key of `seen` refuses a second count even if the lock were lost."""
        if not rows:
            return
        name, connection = self._monitor.name, session.connection()
        connection.execute(insert(SeenRow), [{"monitor": name, "key": row["key"]} for row in rows])
        connection.execute(insert(ImageRow), rows)
        if not self._backfill:
            for segment in {row["segment"] for row in rows}:
                segment_row(session, name, segment).last_arrival = self._now


def seen_among(ledger: Ledger, monitor: str, keys: Iterable[bytes]) -> set[bytes]:
    query = select(SeenRow.key).filter_by(monitor=monitor)
    with ledger.begin() as session:
        return set(session.scalars(query.where(SeenRow.key.in_(keys))))
