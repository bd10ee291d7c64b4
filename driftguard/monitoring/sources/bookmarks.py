"""Which parts of a source a monitor has read to the end, so that no pass reads them again."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice

from sqlalchemy.orm import Session

from driftguard.images.sources.source import Part, key_of
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY, Ledger
from driftguard.monitoring.ledger.schema import SeenRow
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.monitoring.sources.intake import seen_among
from driftguard.storage.listing import ListedFile

_PROBLEMS_SHOWN = 5


class LedgerBookmarks:
    """They only save work: each image still has a key of its own. A backfill goes without."""

    def __init__(
        self, ledger: Ledger, monitor: Monitor, since: datetime | None, *, backfill: bool
    ) -> None:
        self._ledger, self._monitor, self._backfill = ledger, monitor, backfill
        self.since = since
        self.dropped: Counter[str] = Counter()  # by reason, in the parts that are new
        self._parts: list[Part] = []
        self._counted: list[bytes] = []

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

    @property
    def problems(self) -> list[str]:
        found = [part.problem for part in self._parts if part.problem]
        more = [f"{len(found) - _PROBLEMS_SHOWN:,} more files were left out."]
        return found[:_PROBLEMS_SHOWN] + (more if len(found) > _PROBLEMS_SHOWN else [])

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
        return seen_among(self._ledger, self._monitor.name, keys)
