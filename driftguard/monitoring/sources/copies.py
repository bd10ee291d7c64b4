"""Telling a file that was only copied again from a camera that writes one frame over and over.

A name has the same content if its size and the digest of its pixels are the same. Scoring gives
that digest, so a pass without copies reads nothing more.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from math import floor

from sqlalchemy import insert
from sqlalchemy.orm import Session

from driftguard.images.sources.source import key_of
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.names import Held, read_names, write_names
from driftguard.monitoring.ledger.schema import SeenRow
from driftguard.monitoring.ledger.seen import seen_among
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.storage.listing import ListedFile

FEW_NAMES = 2  # of one segment in one pass; when more come again unchanged, they were copied

Read = tuple[Arrival, int | None]  # and its digest; none if it was left out of a sample


def digest_of_damage(reason: str) -> int:
    return int.from_bytes(key_of(reason)[:8], signed=True)


class Copies:
    """Of one pass. Only images that are files by themselves have a time in their keys."""

    def __init__(self, ledger: Ledger, monitor: str) -> None:
        self._ledger, self._monitor = ledger, monitor
        self._unchanged: dict[str, set[str]] = defaultdict(set)  # names, by segment
        self._changed: Counter[str] = Counter()
        self._rewritten: dict[str, tuple[Arrival, Held]] = {}
        self.count = 0

    def look_at_seen(self, seen: Sequence[Arrival], *, learning: bool) -> None:
        """An object's key holds its ETag, so only its stamp shows that it was written again.

        `learning`: the ledger may lack the sizes of the files that it has taken.
        """
        files = [(a, file) for a in seen if (file := a.listed.file)]
        files = [(arrival, file) for arrival, file in files if learning or file.place.remote]
        if not files:
            return
        with self._ledger.begin() as session:
            names, learnt = self._names(session, (arrival for arrival, _ in files)), {}
            for arrival, file in files:
                held, stamp = names.get(file.relative, Held()), _stamp(file)
                if held.size is None:
                    learnt[file.relative] = held._replace(size=file.size, written=stamp)
                # An object by itself is described to the second, and in a listing more finely.
                elif stamp and held.written not in (None, stamp, floor(stamp)):
                    self._rewritten[file.relative] = arrival, held._replace(written=stamp)
                    self._unchanged[arrival.segment].add(file.relative)
            write_names(session, self._monitor, learnt)

    def frozen_objects(self) -> list[Arrival]:
        """Those seen objects that count again, each under a key of its own."""
        frozen, copies = [], {}
        for path, (arrival, held) in self._rewritten.items():
            if held.repeated and self._is_alone(arrival):
                key = key_of(arrival.key.hex(), held.written)
                frozen.append(replace(arrival, listed=replace(arrival.listed, key=key)))
            else:
                copies[path] = held._replace(repeated=held.repeated or self._is_alone(arrival))
        with self._ledger.begin() as session:
            write_names(session, self._monitor, copies)
        self._rewritten.clear()
        self.count += len(copies)
        return frozen

    def divide(self, arrivals: Sequence[Arrival]) -> tuple[list[Arrival], list[Arrival]]:
        """Those that only reading tells from a copy, the surest first, and the others."""
        with self._ledger.begin() as session:
            names = self._names(session, arrivals)
        sure, unsure, others = [], [], []
        for arrival in arrivals:
            file, held = arrival.listed.file, names.get(arrival.listed.relative)
            if not (file and held and held.size in (None, file.size)):
                others.append(arrival)
                self._changed[arrival.segment] += held is not None
            elif held.digest is None:
                unsure.append(arrival)
            else:
                sure.append(arrival)
        return sure + unsure, others

    def among(self, session: Session, read: Sequence[Read]) -> set[bytes]:
        """The keys of the copies among some images of one segment."""
        names = self._names(session, (arrival for arrival, _ in read))
        again = [
            (arrival, _holding(file, digest, names[file.relative]))
            for arrival, digest in read
            if (file := arrival.listed.file) and file.relative in names
        ]
        if not again:
            return set()
        segment = again[0][0].segment
        marks = (_mark(arrival.listed.relative, now) for arrival, now in again)
        earlier = seen_among(session, self._monitor, marks)
        same, unknown = [], []
        for arrival, now in again:
            before = names[path := arrival.listed.relative]
            same_size = before.size in (None, now.size)
            if (same_size and before.digest == now.digest) or _mark(path, now) in earlier:
                same.append((arrival, now))
            elif same_size and before.digest is None:
                unknown.append((arrival, now))
            else:
                self._changed[segment] += same_size  # `divide` has counted the others
        self._unchanged[segment].update(arrival.listed.relative for arrival, _ in same)
        if self._look_copied(segment, [names[a.listed.relative].size for a, _ in unknown]):
            self._unchanged[segment].update(arrival.listed.relative for arrival, _ in unknown)
            same += unknown
        copies = [
            (arrival, now._replace(repeated=now.repeated or self._is_alone(arrival)))
            for arrival, now in same
            if not (now.repeated and self._is_alone(arrival))
        ]
        self._write(session, {arrival.listed.relative: now for arrival, now in copies}, names)
        self.count += len(copies)
        return {arrival.key for arrival, _ in copies}

    def remember(self, session: Session, taken: Sequence[Read]) -> None:
        names = self._names(session, (arrival for arrival, _ in taken))
        files = ((file, digest) for arrival, digest in taken if (file := arrival.listed.file))
        now = {f.relative: _holding(f, digest, names.get(f.relative)) for f, digest in files}
        self._write(session, now, names)

    def _is_alone(self, arrival: Arrival) -> bool:
        return len(self._unchanged[arrival.segment]) <= FEW_NAMES

    def _look_copied(self, segment: str, sizes: Sequence[int | None]) -> bool:
        """Of names that were never read before, by their company. Bitmaps all have one size."""
        changed = self._changed[segment]
        by_size = len(set(sizes) - {None})
        return len(self._unchanged[segment]) > changed or by_size > max(FEW_NAMES, changed)

    def _write(self, session: Session, now: dict[str, Held], before: dict[str, Held]) -> None:
        """What a name held before goes among the seen, in case that is put back."""
        replaced = {
            _mark(path, old)
            for path, new in now.items()
            if (old := before.get(path)) and old.digest not in (None, new.digest)
        }
        if replaced := replaced - seen_among(session, self._monitor, replaced):
            rows = [{"monitor": self._monitor, "key": key} for key in replaced]
            session.connection().execute(insert(SeenRow), rows)
        write_names(session, self._monitor, now)

    def _names(self, session: Session, arrivals: Iterable[Arrival]) -> dict[str, Held]:
        paths = (arrival.listed.relative for arrival in arrivals if arrival.listed.file)
        return read_names(session, self._monitor, paths)


def _holding(file: ListedFile, digest: int | None, before: Held | None) -> Held:
    return Held(file.size, digest, _stamp(file), bool(before and before.repeated))


def _stamp(file: ListedFile) -> float | None:
    return file.modified.timestamp() if file.place.remote else None


def _mark(path: str, held: Held) -> bytes:
    return key_of("held", path, held.size, held.digest)
