"""What every kind of source does."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple, Protocol, Self

from driftguard.errors import warn
from driftguard.images.capture_times import CaptureTimes
from driftguard.images.containers.container import Options
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Item, UnreadableImage
from driftguard.storage.listing import Filter, Gap, ListedFile, OnGap

CHANGED = "the file changed while it was being read"


@dataclass(frozen=True, slots=True)
class Listed:
    """What is known of an image before it is read."""

    key: bytes  # stored in ledgers, so how a source derives it can never change
    name: str
    relative: str
    captured: datetime | None = None
    segment: str | None = None
    group: str | None = None
    file: ListedFile | None = None  # where the image is a file by itself
    part: ListedFile | None = None  # where it, or its scores, are in a file with others
    only_named: bool = False  # its part is a table that names a file, which may yet come
    written: datetime | None = None  # within its part
    fleeting: bool = False  # no later listing will have it


class Opened(NamedTuple):
    listed: Listed
    item: Item
    held_bytes: int = 0  # that the item keeps in memory


@dataclass(frozen=True)
class Part:
    """A file that stands for many images."""

    file: ListedFile
    images: Sequence[Opened] = ()
    dropped: Mapping[str, int] = field(default_factory=dict)  # logged but lost, by reason
    problem: Gap | None = None  # why it could not be read
    try_again: bool = False  # although the file stays as it is


class Bookmarks(Protocol):
    """A reader's memory of the parts that it is done with."""

    since: datetime | None  # parts from before this are of no interest

    def revisits(self, folder: str) -> bool:
        """Whether that folder is of interest however old it is."""

    def unread(self, files: Iterable[ListedFile]) -> Iterator[ListedFile]: ...

    def note(self, part: Part) -> None: ...

    def taken(self, keys: Iterable[bytes]) -> set[bytes]:
        """Those of the images' keys that the reader has already."""

    def is_settled(self, file: ListedFile) -> bool:
        """Whether it has been left alone for so long that nobody is still writing it."""

    def adopts(self, kind: str, asked: bool = False) -> bool:
        """Whether a folder without images may be read for its files of that kind."""

    def has_adopted(self, kinds: Iterable[str]) -> bool: ...

    def has_taken_images(self) -> bool: ...


class Source(ABC):
    """The images at a location.

    `accepts` and `images` are enough for checks, references and monitors alike. A source that can
    tell what is new without reading it overrides `listing` and `open` too.
    """

    dated = False  # it keeps old images in folders of their own, which `news` can leave out
    on_gap: OnGap | None = None  # set by a reader who would sooner have the rest than an error
    on_note: Callable[[str], None] = staticmethod(warn)
    live = False  # it has no past, only what it shows now
    options = Options()
    capture_times = CaptureTimes(False)  # for what the names in a listing cannot tell

    def __init__(self, location: str) -> None:
        self.location = location

    def like(self, other: "Source") -> Self:
        """With what its reader has set on that one."""
        self.on_gap, self.on_note = other.on_gap, other.on_note
        self.options, self.capture_times = other.options, other.capture_times
        return self

    @staticmethod
    @abstractmethod
    def accepts(location: str) -> bool:
        """Whether the location is of this kind."""

    @abstractmethod
    def images(self) -> Iterable[Item]:
        """All of them, in the source's own order, each read only when it is asked for."""

    def kept(self) -> Iterable[Item]:
        """The same, for a reader who keeps them all, and reads them later in any order."""
        return self.images()

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        """`enter(relative_folder)` is False for folders that may be left out."""
        return (opened.listed for opened in _identified(self.images()))

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        """The listing, for a reader who comes back: parts that it has read may be left out."""
        return self.listing(enter)

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        """A second pass over the source, so that its images are never all in memory."""
        keys = {listed.key for listed in wanted}
        for opened in _identified(self.images() if keys else ()):
            if opened.listed.key in keys:
                keys.remove(opened.listed.key)
                yield opened

    def reopen(self, listed: Listed) -> Opened | None:
        """What has taken the place of an image that was unreadable for the reason `CHANGED`."""
        return None


@dataclass(frozen=True)
class Counted:
    """Images whose number is known beforehand, for showing progress."""

    items: Callable[[], Iterator[Item]]
    count: int

    def __iter__(self) -> Iterator[Item]:
        return self.items()

    def __len__(self) -> int:
        return self.count


def key_of(*parts: object) -> bytes:
    return hashlib.blake2b("\0".join(map(str, parts)).encode(), digest_size=16).digest()


def _identified(items: Iterable[Item]) -> Iterator[Opened]:
    copies: Counter[bytes] = Counter()
    for item in items:
        relative = item.relative or item.name
        labels = (item.time.timestamp() if item.time else None, item.segment)
        if held := file_held_by(item):
            # Row numbers shift when a table is rewritten; a frozen camera repeats its bytes.
            image = key_of(hashlib.sha256(held).hexdigest(), *labels)
            copies[image] += 1
            key = key_of(image.hex(), copies[image])
        else:
            key = key_of(relative, *labels)
        listed = Listed(key, item.name, relative, item.time, item.segment, item.group)
        yield Opened(listed, item, len(held))


def file_held_by(item: Item) -> bytes:
    with suppress(UnreadableImage):
        if not isinstance(item.read, FileReader) and isinstance(content := item.read(), bytes):
            return content
    return b""
