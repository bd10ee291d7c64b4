"""Which parts of a source a monitor has read to the end, so that no pass reads them again."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice

from sqlalchemy.orm import Session

from driftguard.images.sources.source import Part, key_of
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY, Ledger
from driftguard.monitoring.ledger.schema import SeenRow
from driftguard.monitoring.ledger.seen import seen_among
from driftguard.monitoring.sources.adoptions import Adoptions
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.monitoring.sources.revisits import Revisits
from driftguard.storage.listing import Gap, ListedFile


class LedgerBookmarks:
    """They only save work: each image still has a key of its own. A backfill goes without."""

    def __init__(
        self,
        ledger: Ledger,
        monitor: Monitor,
        now: datetime,
        since: datetime | None,
        revisits: Collection[str],
        *,
        backfill: bool,
    ) -> None:
        self._ledger, self._monitor, self._backfill = ledger, monitor, backfill
        self._now, self._adoptions = now, Adoptions(ledger, monitor.name)
        self.since, self._revisits = since, Revisits(revisits)
        self.dropped: Counter[str] = Counter()  # by reason, in the parts that are new
        self._parts: list[Part] = []
        self._counted: list[bytes] = []

    def revisits(self, folder: str) -> bool:
        return self._revisits(folder)

    def unread(self, files: Iterable[ListedFile]) -> Iterator[ListedFile]:
        remaining = iter(files)
        while batch := {self._key(file): file for file in islice(remaining, VALUES_PER_QUERY)}:
            read = set() if self._backfill else self._seen(batch)
            yield from (file for key, file in batch.items() if key not in read)

    def note(self, part: Part) -> None:
        self._parts.append(replace(part, images=()))
        start, key = self._monitor.start, key_of("dropped", part.file.relative)
        too_early = start and part.file.modified < start
        if part.dropped and not (self._backfill or too_early or self._seen([key])):
            self.dropped.update(part.dropped)
            self._counted.append(key)

    def taken(self, keys: Iterable[bytes]) -> set[bytes]:
        remaining, taken = iter(keys), set[bytes]()
        while batch := [*islice(remaining, VALUES_PER_QUERY)]:
            taken |= self._seen(batch)
        return taken

    def is_settled(self, file: ListedFile) -> bool:
        return abs(self._now - file.modified) >= self._monitor.settle

    def adopts(self, kind: str, asked: bool = False) -> bool:
        return self._adoptions.adopts(kind, asked)

    def has_adopted(self, kinds: Iterable[str]) -> bool:
        return self._adoptions.any_of(kinds)

    def has_taken_images(self) -> bool:
        return self._adoptions.has_taken_images()

    def problems(self, *, try_again: bool) -> list[Gap]:
        return [p.problem for p in self._parts if p.problem and p.try_again == try_again]

    def save(self, session: Session, untaken: Iterable[Arrival]) -> None:
        unfinished = {arrival.listed.part.relative for arrival in untaken if arrival.listed.part}
        keys = [
            self._key(part.file)
            for part in self._parts
            if not part.try_again and part.file.relative not in unfinished
        ]
        session.add_all(SeenRow(monitor=self._monitor.name, key=k) for k in keys + self._counted)

    def _key(self, file: ListedFile) -> bytes:
        """With `start`, since an earlier one wants images that were passed over."""
        start = self._monitor.start
        return key_of("part", file.relative, file.version, start and start.timestamp())

    def _seen(self, keys: Iterable[bytes]) -> set[bytes]:
        with self._ledger.begin() as session:
            return seen_among(session, self._monitor.name, keys)
