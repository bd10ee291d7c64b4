"""Taking each image into the ledger exactly once."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from itertools import islice
from typing import TYPE_CHECKING, Any

from sqlalchemy import insert
from sqlalchemy.orm import Session

from driftguard.images.scored import OTHER_SETTINGS
from driftguard.images.sources.source import CHANGED
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY, Ledger
from driftguard.monitoring.ledger.queries import segment_row
from driftguard.monitoring.ledger.schema import ChunkRow, ImageRow, SeenRow
from driftguard.monitoring.ledger.seen import seen_among
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.monitoring.sources.copies import Copies, Read, digest_of_damage
from driftguard.monitoring.sources.unsettled import Unsettled, trouble_of
from driftguard.monitoring.windows.splitting import GIVEN_UP

if TYPE_CHECKING:
    from driftguard.features.scores import Scores


@dataclass
class Tally:
    taken: int = 0  # scored, or left out of the sample
    skipped: int = 0
    given_up: int = 0  # of the skipped
    other_settings: Counter[str] = field(default_factory=Counter)  # of the skipped, by reason


class Intake:
    def __init__(self, ledger: Ledger, monitor: Monitor, now: datetime, backfill: bool) -> None:
        self._ledger, self._monitor, self._now, self._backfill = ledger, monitor, now, backfill
        self.tally = Tally()
        self.copies = Copies(ledger, monitor.name)
        self.unsettled = Unsettled(monitor, now, backfill)

    def unseen(
        self, arrivals: Iterable[Arrival], on_seen: Callable[[list[Arrival]], None] | None = None
    ) -> list[Arrival]:
        """Those not yet taken, oldest first."""
        new: dict[bytes, Arrival] = {}
        remaining = iter(arrivals)
        while batch := {arrival.key: arrival for arrival in islice(remaining, VALUES_PER_QUERY)}:
            with self._ledger.begin() as session:
                seen = seen_among(session, self._monitor.name, batch)
            new |= {key: arrival for key, arrival in batch.items() if key not in seen}
            if on_seen:
                on_seen([batch[key] for key in seen])
        return sorted(new.values(), key=lambda arrival: arrival.time)

    def take_unscored(self, arrivals: Sequence[Arrival]) -> None:
        with self._ledger.begin() as session:
            self.copies.remember(session, [(arrival, None) for arrival in arrivals])
            self._insert(session, [self._row(arrival) for arrival in arrivals])
        self.tally.taken += len(arrivals)

    def take(self, arrivals: Sequence[Arrival], scores: Scores, version: int) -> list[Arrival]:
        """Record one scored shard. Returns the files that changed before they were read."""
        if len(scores) + len(scores.skipped_at) != len(arrivals):
            raise RuntimeError("The scores are not those of this shard.")
        reasons = dict(zip(scores.skipped_at, (s.reason for s in scores.skipped), strict=True))
        scored = [arrival for position, arrival in enumerate(arrivals) if position not in reasons]
        failed = [(arrivals[at], reason) for at, reason in reasons.items() if reason != CHANGED]
        read: list[Read] = [*zip(scored, scores.table.values("digest"), strict=True)]
        read += [(a, digest_of_damage(why)) for a, why in failed if trouble_of(a, why) == "damaged"]
        scores = replace(scores, file_times=any(a.listed.captured is None for a in arrivals))
        scores = scores if self._monitor.keep_pixels else scores.without_pixels()
        parquet = scores.to_bytes() if scored else b""
        with self._ledger.begin() as session:
            copies = self.copies.among(session, read)
            rows = []
            if new := [
                (n, arrival) for n, arrival in enumerate(scored) if arrival.key not in copies
            ]:
                chunk = ChunkRow(monitor=self._monitor.name, version=version, parquet=parquet)
                session.add(chunk)
                session.flush()
                rows += [self._row(arrival, chunk=chunk.id, chunk_row=n) for n, arrival in new]
            lost = self.unsettled.condemned(session, [f for f in failed if f[0].key not in copies])
            rows += [self._row(a, problem=reason, arrived=since) for a, reason, since in lost]
            taken = {row["key"] for row in rows}
            self.copies.remember(session, [each for each in read if each[0].key in taken])
            self._insert(session, rows, also_seen=copies)
        self.tally.taken += len(new)
        self.tally.skipped += len(lost)
        self.tally.given_up += sum(each.reason.endswith(GIVEN_UP) for each in lost)
        self.tally.other_settings.update(why for _, why in failed if why.startswith(OTHER_SETTINGS))
        return [arrivals[at] for at, reason in reasons.items() if reason == CHANGED]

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

    def _insert(
        self, session: Session, rows: list[dict[str, Any]], also_seen: Iterable[bytes] = ()
    ) -> None:
        """The primary key of `seen` refuses a second count even if the lock were lost."""
        name, connection = self._monitor.name, session.connection()
        if keys := [*(row["key"] for row in rows), *also_seen]:
            connection.execute(insert(SeenRow), [{"monitor": name, "key": key} for key in keys])
            self.unsettled.remove(session, keys)
        if rows:
            connection.execute(insert(ImageRow), rows)
        if not self._backfill:
            arrived = (row for row in rows if not (row["problem"] or "").endswith(GIVEN_UP))
            for segment in {row["segment"] for row in arrived}:
                segment_row(session, name, segment).last_arrival = self._now
