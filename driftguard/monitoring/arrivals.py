"""A source's images, each with the identity, time and segment that a monitor needs."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime, timedelta

from driftguard.errors import DriftguardError
from driftguard.images.item import Content, Item, UnreadableImage
from driftguard.images.listing import ImageFile, list_image_files
from driftguard.images.patterns import PathPattern
from driftguard.images.storage import FileReader, Place, StorageUnavailable
from driftguard.images.tables import is_table, read_table
from driftguard.images.values import image_item
from driftguard.monitoring.config import Monitor

CHANGED = "the file changed while it was being read"
_CAPTURE_ATTEMPTS = 3


@dataclass(frozen=True, slots=True)
class Arrival:
    key: bytes  # stored in ledgers, so how it is derived can never change
    name: str
    time: datetime
    segment: str
    group: str | None
    file: ImageFile | None  # none for a table's row


@dataclass(frozen=True, slots=True)
class Readable:
    arrival: Arrival
    item: Item
    held_bytes: int = 0


class Source:
    def __init__(self, monitor: Monitor, now: datetime, location: str | None = None) -> None:
        self._monitor, self._now = monitor, now
        self._location = location or monitor.source
        self._pattern = PathPattern(monitor.pattern) if monitor.pattern else None

    def arrivals(
        self, since: datetime | None = None, until: datetime | None = None
    ) -> Iterator[Arrival]:
        """All images, but for those in date folders that lie outside the span."""
        if is_table(self._location):
            return (row.arrival for row in self._rows())
        layout, zone = self._monitor.date_folders, self._monitor.zone

        def enter(folder: str) -> bool:
            span = layout.span(folder, zone) if layout else None
            return not span or not ((since and span[1] <= since) or (until and span[0] >= until))

        # Folder by folder even in a full scan, so that a large bucket is never all in memory.
        return map(self._of_file, list_image_files(self._location, enter=enter if layout else None))

    def open(self, arrivals: list[Arrival]) -> Iterator[Readable]:
        """A table is read a second time, so that the images inside it are never all in memory."""
        if arrivals and is_table(self._location):
            wanted = {arrival.key for arrival in arrivals}
            for row in self._rows():
                if row.arrival.key in wanted:
                    wanted.remove(row.arrival.key)
                    yield row
            return
        for arrival in arrivals:
            assert arrival.file is not None
            item = arrival.file.item()
            # Other stores may describe a file one way in a listing and another way by itself.
            if not item.remote or item.name.startswith("s3://"):
                item = replace(item, read=_ListedVersion(arrival.file))
            yield Readable(arrival, _labelled(item, arrival))

    def capture(self, arrival: Arrival) -> Readable | None:
        """The version that is there now of a file that changed after it was listed."""
        assert arrival.file is not None
        for _ in range(_CAPTURE_ATTEMPTS):
            with suppress(UnreadableImage):
                if file := _as_it_is_now(arrival.file):
                    item = image_item(_ListedVersion(file)(), file.name)
                    fresh = self._of_file(file)
                    return Readable(fresh, _labelled(item, fresh), file.size)
        return None

    def _of_file(self, file: ImageFile) -> Arrival:
        time = file.modified
        layout, folder = self._monitor.date_folders, file.relative.rpartition("/")[0]
        if layout and (span := layout.span(folder, self._monitor.zone)):
            # A late upload belongs to the date of its folder.
            time = max(span[0], min(time, span[1] - timedelta(seconds=1)))
        fields = self._fields(file.relative)
        return Arrival(
            _key(file.relative, file.version),
            file.name,
            min(time, self._now),
            fields.get("segment", ""),
            fields.get("group"),
            file,
        )

    def _rows(self) -> Iterator[Readable]:
        folder = f"{Place.at(self._location).parent.name}/"
        copies: Counter[bytes] = Counter()
        for item in read_table(self._location):
            relative = item.name.removeprefix(folder)
            labels = (item.time.timestamp() if item.time else None, item.segment)
            if held := _held_bytes(item):
                # Row numbers shift when a table is rewritten; a frozen camera repeats its bytes.
                image = _key(hashlib.sha256(held).hexdigest(), *labels)
                copies[image] += 1
                key = _key(image.hex(), copies[image])
            else:
                key = _key(relative, *labels)
            fields = self._fields(relative)
            arrival = Arrival(
                key,
                _storable(item.name),
                min(item.time or self._now, self._now),
                _storable(item.segment or fields.get("segment", "")),
                item.group or fields.get("group"),
                None,
            )
            yield Readable(arrival, _labelled(item, arrival), len(held))

    def _fields(self, relative: str) -> dict[str, str]:
        return (self._pattern.fields(relative) if self._pattern else None) or {}


def _key(*parts: object) -> bytes:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).digest()


def _storable(text: str) -> str:
    return text.replace("\0", "\N{REPLACEMENT CHARACTER}")  # PostgreSQL refuses it


def _labelled(item: Item, arrival: Arrival) -> Item:
    return replace(item, time=arrival.time, group=arrival.group)


def _held_bytes(item: Item) -> bytes:
    with suppress(UnreadableImage):
        if not isinstance(item.read, FileReader) and isinstance(content := item.read(), bytes):
            return content
    return b""


@dataclass(frozen=True, slots=True)
class _ListedVersion:
    """Without this, a file that changes after its listing would count under both versions."""

    file: ImageFile

    def __call__(self) -> Content:
        content = self.file.item().read()
        current = _as_it_is_now(self.file)
        if current and current.version != self.file.version:
            raise UnreadableImage(CHANGED)
        return content


def _as_it_is_now(file: ImageFile) -> ImageFile | None:
    """None if it has been moved away."""
    try:
        for current in list_image_files(file.name if file.place.remote else file.place.path):
            return replace(current, relative=file.relative)
    except StorageUnavailable:
        raise
    except DriftguardError:
        pass
    return None
