"""A source's images, each with the time, segment and group that a monitor gives it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from driftguard.images.item import Item
from driftguard.images.patterns import PathPattern
from driftguard.images.sources.kinds import source_at
from driftguard.images.sources.source import Listed, Opened
from driftguard.monitoring.config.file import Monitor


@dataclass(frozen=True, slots=True)
class Arrival:
    listed: Listed
    name: str
    time: datetime
    segment: str
    group: str | None

    @property
    def key(self) -> bytes:
        return self.listed.key


@dataclass(frozen=True, slots=True)
class Readable:
    arrival: Arrival
    item: Item
    held_bytes: int


class Feed:
    """A source as one monitor sees it."""

    def __init__(self, monitor: Monitor, now: datetime, location: str | None = None) -> None:
        self._monitor, self._now = monitor, now
        self._source = source_at(location or monitor.source)
        self._pattern = PathPattern(monitor.pattern) if monitor.pattern else None

    def arrivals(
        self, since: datetime | None = None, until: datetime | None = None
    ) -> Iterator[Arrival]:
        """All images, but for those in date folders that lie outside the span."""
        layout, zone = self._monitor.date_folders, self._monitor.zone

        def enter(folder: str) -> bool:
            span = layout.span(folder, zone) if layout else None
            return not span or not ((since and span[1] <= since) or (until and span[0] >= until))

        # Folder by folder even in a full scan, so that a large bucket is never all in memory.
        return map(self._arrival, self._source.listing(enter if layout else None))

    def open(self, arrivals: Sequence[Arrival]) -> Iterator[Readable]:
        return map(self._readable, self._source.open([arrival.listed for arrival in arrivals]))

    def reopen(self, arrival: Arrival) -> Readable | None:
        """The version that is there now of an image that changed after it was listed."""
        opened = self._source.reopen(arrival.listed)
        return self._readable(opened) if opened else None

    def _readable(self, opened: Opened) -> Readable:
        arrival = self._arrival(opened.listed)
        item = replace(opened.item, time=arrival.time, group=arrival.group)
        return Readable(arrival, item, opened.held_bytes)

    def _arrival(self, listed: Listed) -> Arrival:
        fields = (self._pattern.fields(listed.relative) if self._pattern else None) or {}
        return Arrival(
            listed,
            _storable(listed.name),
            min(listed.captured or self._file_time(listed), self._now),
            _storable(listed.segment or fields.get("segment", "")),
            listed.group or fields.get("group"),
        )

    def _file_time(self, listed: Listed) -> datetime:
        if listed.file is None:
            return self._now
        layout, folder = self._monitor.date_folders, listed.relative.rpartition("/")[0]
        if layout and (span := layout.span(folder, self._monitor.zone)):
            # A late upload belongs to the date of its folder.
            return max(span[0], min(listed.file.modified, span[1] - timedelta(seconds=1)))
        return listed.file.modified


def _storable(text: str) -> str:
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL refuses it
