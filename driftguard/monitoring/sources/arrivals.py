"""A source's images, each with the time, segment and group that a monitor gives it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from itertools import groupby

from driftguard.errors import DriftguardError
from driftguard.images.capture_times import CaptureTimes, folder_of
from driftguard.images.containers.container import Options
from driftguard.images.file_reader import file_item
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.logged.record import Logged
from driftguard.images.patterns import PathPattern
from driftguard.images.sources.files import Files
from driftguard.images.sources.kinds import source_at
from driftguard.images.sources.source import Bookmarks, Listed, Opened, Source
from driftguard.monitoring.config.file import Monitor
from driftguard.storage.listing import Gap, root_of
from driftguard.storage.places import Place

# Programs write the year 1 where they have no time.
_EARLIEST = datetime(1900, 1, 1, tzinfo=UTC)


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
        """Another `location` is read whole or not at all; the monitor's own may have `gaps`."""
        self._monitor, self._now, self._is_own = monitor, now, location is None
        self.gaps: dict[str, Gap] = {}
        self.notes: list[str] = []
        self._location = location or monitor.source
        self._pattern = PathPattern(monitor.pattern) if monitor.pattern else None
        self._capture_times = CaptureTimes(monitor.capture_time, monitor.zone)

    @cached_property
    def _source(self) -> Source:
        """Not before it is needed, as telling its kind may wait on a store."""
        monitor, is_own = self._monitor, self._is_own
        options = Options(monitor.frame_rate, monitor.frames_per_pass if is_own else None)
        is_live = self._location == monitor.source
        source = source_at(self._location, monitor.columns, options, live=is_live)
        source.capture_times = self._capture_times
        if is_own:
            source.on_gap, source.on_note = self._note_gap, self.notes.append
        return source

    def _note_gap(self, gap: Gap) -> None:
        self.gaps[gap.relative] = gap

    @property
    def root(self) -> Place | None:
        """Where relative paths start, if the images are files."""
        return root_of(self._location) if isinstance(self._source, Files) else None

    @property
    def dated(self) -> bool:
        """Whether old images can be left out of a listing."""
        return bool(self._monitor.date_folders) or self._source.dated

    def arrivals(
        self,
        since: datetime | None = None,
        until: datetime | None = None,
        bookmarks: Bookmarks | None = None,
    ) -> Iterator[Arrival]:
        """All images, but for those in date folders that lie outside the span or are done with."""
        layout, zone = self._monitor.date_folders, self._monitor.zone

        def enter(folder: str) -> bool:
            if not (span := layout.span(folder, zone) if layout else None):
                return True
            if bookmarks and bookmarks.since and span[1] <= bookmarks.since:
                return bookmarks.revisits(folder) and not (since and span[1] <= since)
            return not ((since and span[1] <= since) or (until and span[0] >= until))

        # Folder by folder even in a full scan, so that a large bucket is never all in memory.
        source, folders = self._source, enter if layout else None
        if source.live and self._is_own and (until or not bookmarks):
            return iter(())  # only the past is wanted
        listing = source.news(folders, bookmarks) if bookmarks else source.listing(folders)
        return self._timed_by_name(listing)

    def awaits_exif(self, arrival: Arrival) -> bool:
        listed = arrival.listed
        return self._capture_times.reads_exif and not listed.captured and listed.file is not None

    def timed_by_exif(self, arrivals: Sequence[Arrival]) -> list[Arrival]:
        """Apart from the listing, as it opens files: worth it only for those that are new."""
        files = {a.key: a.listed.file for a in arrivals if a.listed.file and self.awaits_exif(a)}
        items = [file_item(file.place, file.size) for file in files.values()]
        times = dict(zip(files, self._capture_times.in_exif(items), strict=True))
        return [
            self._arrival(replace(a.listed, captured=time)) if (time := times.get(a.key)) else a
            for a in arrivals
        ]

    def open(self, arrivals: Sequence[Arrival]) -> Iterator[Readable]:
        by_key = {arrival.key: arrival for arrival in arrivals}
        for opened in self._source.open([arrival.listed for arrival in arrivals]):
            yield _readable(opened, by_key[opened.listed.key])

    def reopen(self, arrival: Arrival) -> Readable | None:
        """The version that is there now of an image that changed after it was listed."""
        if not (opened := self._source.reopen(arrival.listed)):
            return None
        return _readable(opened, *self.timed_by_exif([*self._timed_by_name([opened.listed])]))

    def _timed_by_name(self, listing: Iterable[Listed]) -> Iterator[Arrival]:
        if not self._monitor.capture_time:
            yield from map(self._arrival, listing)
            return
        for _, run in groupby(listing, lambda listed: folder_of(listed.name)):
            neighbours = [*run]
            times = self._capture_times.in_names([listed.name for listed in neighbours])
            for listed, time in zip(neighbours, times, strict=True):
                yield self._arrival(replace(listed, captured=listed.captured or time))

    def _arrival(self, listed: Listed) -> Arrival:
        fields = (self._pattern.fields(listed.relative) if self._pattern else None) or {}
        if listed.captured and listed.captured < _EARLIEST:
            listed = replace(listed, captured=None)
        return Arrival(
            listed,
            storable(listed.name),
            min(listed.captured or self._file_time(listed), self._now),
            storable(listed.segment or fields.get("segment", "")),
            listed.group or fields.get("group"),
        )

    def _file_time(self, listed: Listed) -> datetime:
        if not (file := listed.file or listed.part):
            return self._now
        written = listed.written or file.modified
        layout = self._monitor.date_folders if listed.file or listed.written else None
        span = layout and layout.span(folder_of(file.relative), self._monitor.zone)
        if span and span[0] >= _EARLIEST:
            # A late upload belongs to the date of its folder.
            return max(span[0], min(written, span[1] - timedelta(seconds=1)))
        return written if file.is_dated else self._now


@dataclass(frozen=True, slots=True)
class _SkippedIfWrong:
    """One bad row would otherwise fail every pass from then on."""

    logged: Callable[[], Logged]

    def __call__(self) -> Logged:
        try:
            return self.logged()
        except DriftguardError as error:
            raise UnreadableImage(str(error)) from None


def _readable(opened: Opened, arrival: Arrival) -> Readable:
    logged = opened.item.logged and _SkippedIfWrong(opened.item.logged)
    scored = opened.item.scored and replace(opened.item.scored, optional=True)
    item = replace(
        opened.item, time=arrival.time, group=arrival.group, logged=logged, scored=scored
    )
    return Readable(arrival, item, opened.held_bytes)


def storable(text: str) -> str:
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL refuses it
