"""Archives, videos and array files: one, a glob or a numbered range of them."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from datetime import datetime, timedelta
from functools import cached_property
from itertools import pairwise

from driftguard.errors import DriftguardError
from driftguard.images.capture_times import CaptureTimes, folder_of
from driftguard.images.containers.archives import Archive
from driftguard.images.containers.arrays import Arrays
from driftguard.images.containers.container import (
    MAX_MEMBERS,
    Container,
    Member,
    Options,
    Reader,
    Refused,
)
from driftguard.images.containers.readers import Held, Refusal, held_bytes, read_now
from driftguard.images.containers.rereading import Rereader
from driftguard.images.containers.scratch import on_disk
from driftguard.images.containers.video import Video
from driftguard.images.file_reader import is_out_of_reach
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.masks import without_mask_files
from driftguard.images.sources.source import Bookmarks, Listed, Opened, Part, Source, key_of
from driftguard.storage.errors import NoSuchFile, reaching
from driftguard.storage.listing import Filter, Gap, ListedFile, list_files
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

FORMATS: tuple[type[Container], ...] = (Video, Archive, Arrays)
# A path in an archive, and the archive.
CHAINED = re.compile(r"(?:\w+cache::)?(?:tar|zip)://(.*?)::(.+)", re.DOTALL)

_RANGE = re.compile(r"\{(\d{1,12})\.\.(\d{1,12})\}")  # as WebDataset names its shards
_BY_NAME = CaptureTimes("name")


def format_of(location: str) -> type[Container] | None:
    name = public_name(location).lower()
    name = found[1] if (found := CHAINED.fullmatch(name)) else name
    return next((each for each in FORMATS if name.endswith(each.suffixes)), None)


class Containers(Source):
    def __init__(self, location: str, of_format: type[Container] | None = None) -> None:
        """`of_format`: for a folder, whose name does not say."""
        super().__init__(location)
        self._format = of_format or format_of(location) or Archive
        self._noted = self.has_listed_any = False
        self._written_before: dict[str, datetime] = {}

    @staticmethod
    def accepts(location: str) -> bool:
        if not format_of(location):
            return False
        with suppress(DriftguardError):  # reading it says what is wrong
            return (Place.at(location).details() or {}).get("type") != "directory"
        return True

    def files(self, enter: Filter | None = None) -> list[ListedFile]:
        files, suffixes = list[ListedFile](), self._format.suffixes
        for location in _numbered(self.location):
            try:
                files += list_files(location, suffixes, enter, on_gap=self.on_gap, once=True)
            except NoSuchFile:
                if not (self.on_gap and files):  # to a monitor, later shards are yet to come
                    raise
        self.has_listed_any = bool(files)
        self._written_before = {
            file.name: earlier.modified
            for earlier, file in pairwise(files)
            if folder_of(earlier.name) == folder_of(file.name) and earlier.modified <= file.modified
        }
        return without_mask_files(files, self.on_note) if self._format is Arrays else files

    def images(self) -> Iterable[Item]:
        return self._items(self.files(), None)

    def kept(self) -> Iterable[Item]:
        return self._items(self.files(), Rereader())

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        for file in self.files(enter):
            yield from self._listed(file, wait=False) or ()

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        bookmarks.adopts(self._format.kind, asked=True)
        for file in bookmarks.unread(file.with_stamp() for file in self.files(enter)):
            if (
                enter is None
                and file.is_dated
                and bookmarks.since
                and file.modified < bookmarks.since
            ):
                continue
            try:
                listed = self._listed(file, wait=not bookmarks.is_settled(file), patient=True)
            except UnreadableImage as reason:
                problem = Gap(file.name, file.relative, str(reason))
                bookmarks.note(Part(file, problem=problem, try_again=True))
                continue
            if listed is not None:
                bookmarks.note(Part(file))
                yield from listed

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        by_file: dict[str, list[Listed]] = defaultdict(list)
        for listed in wanted:
            assert listed.part
            by_file[listed.part.name].append(listed)
        for some in by_file.values():
            yield from self._open(some)

    def is_alone(self, file: ListedFile) -> bool:
        return file.name == self._place_name

    def options_for_files(self) -> Options:
        return self.options

    def name_of(self, file: ListedFile) -> str:
        return file.name

    def key(self, file: ListedFile, container: Container, member: Member, read: Reader) -> bytes:
        """Not by the file's version, so that one which grows or is touched adds only the new."""
        if member.mark:
            return key_of("frame", file.relative, member.mark)
        content = read.content if isinstance(read, Held) else b""
        data = content if isinstance(content, bytes) else content.tobytes()
        return key_of("member", file.relative, member.path, hashlib.sha256(data).hexdigest())

    @cached_property
    def _place_name(self) -> str:
        return Place.at(self.location).name

    def _opened(self, file: ListedFile) -> Container:
        stream = on_disk(file)
        try:
            with reaching(file.name):
                container = self._format(
                    stream, self.options_for_files(), alone=self.is_alone(file)
                )
        except BaseException:
            stream.close()
            raise
        if container.notes and not self._noted:  # shards are alike
            self._noted = True
            for note in container.notes:
                self.on_note(f"{file.name}: {note}")
        return container

    def _relative(self, file: ListedFile, member: Member, alone: bool) -> str:
        """For patterns, an archive is a folder, and frames and rows go by their file."""
        if self._format is not Archive:
            return file.relative
        return member.path[1:] if alone else file.relative + member.path

    def _items(self, files: Sequence[ListedFile], rereader: Rereader | None) -> Iterator[Item]:
        for file in files:
            name, alone = self.name_of(file), self.is_alone(file)
            try:
                container = self._opened(file)
            except Refused as reason:
                raise DriftguardError(f"{file.name} cannot be read: {reason}.") from None
            except UnreadableImage as reason:
                yield Item(file.name, Refusal(str(reason)), relative=file.relative, is_gap=True)
                continue
            began = container.began or _BY_NAME.of_frame(name, 0)
            with closing(container), reaching(file.name):
                members = container.members
                readers = rereader.of(file, container) if rereader else container.read(members)
                for member, read in zip(members, readers, strict=True):
                    relative, offset = self._relative(file, member, alone), member.offset
                    time = _after(began, offset)
                    yield Item(
                        name + member.path, read, time=time, relative=relative, offset=offset
                    )
            if container.damage:
                self.on_note(f"Part of {file.name} is missing: {container.damage}.")
                yield Item(
                    file.name, Refusal(container.damage), relative=file.relative, is_gap=True
                )

    def _listed(
        self, file: ListedFile, *, wait: bool, patient: bool = False
    ) -> list[Listed] | None:
        """None if it is unfinished and we `wait`. If `patient`, raises what may pass."""
        damage = Listed(_key_of_damage(file), file.name, file.relative, part=file)
        try:
            container = self._opened(file)
        except UnreadableImage as reason:
            if patient and is_out_of_reach(str(reason)):
                raise
            return None if wait and not isinstance(reason, Refused) else [damage]
        with closing(container), reaching(file.name):
            if wait and not container.finished:
                return None
            members, name, alone = container.members, self.name_of(file), self.is_alone(file)
            began = self.capture_times.of_frame(name, 0) or container.began
            # Frames are known without decoding them.
            is_video = isinstance(container, Video)
            readers = [bytes] * len(members) if is_video else container.read(members)
            listed = [
                Listed(
                    self.key(file, container, member, read),
                    name + member.path,
                    self._relative(file, member, alone),
                    _after(began, member.offset) or self._in_exif(name + member.path, read),
                    part=file,
                    written=self._written(file, container, member),
                )
                for member, read in zip(members, readers, strict=True)
            ]
        return listed + [damage] * bool(container.damage)

    def _written(self, file: ListedFile, container: Container, member: Member) -> datetime:
        """A clip ends when it was last written to. Those that were copied must not interleave."""
        if member.offset is None or not container.seconds:
            return member.written or file.modified
        lasted = timedelta(seconds=container.seconds)
        if earlier := self._written_before.get(file.name):
            lasted = min(lasted, file.modified - earlier)
        return file.modified - lasted * (1 - member.offset / container.seconds)

    def _in_exif(self, name: str, read: Reader) -> datetime | None:
        times = self.capture_times
        if not (times.reads_exif and self._format is Archive) or times.in_names([name])[0]:
            return None
        return times.in_exif([Item(name, read)])[0]

    def _open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        """What has changed since it was listed is left for the next listing."""
        left, names = {each.key: each for each in wanted}, {each.name for each in wanted}
        file = wanted[0].part
        assert file
        try:
            with closing(self._opened(file)) as container, reaching(file.name):
                members = [m for m in container.members if self.name_of(file) + m.path in names]
                for member, read in zip(members, container.read(members), strict=True):
                    if listed := left.pop(self.key(file, container, member, read), None):
                        held = read_now(read)
                        yield Opened(listed, Item(listed.name, held), held_bytes(held))
            damage = container.damage
        except UnreadableImage as reason:
            damage = str(reason)
        if damage and (listed := left.get(_key_of_damage(file))):
            yield Opened(listed, Item(listed.name, Refusal(damage)))


def _numbered(location: str) -> list[str]:
    if not (found := _RANGE.search(location)):
        return [location]
    numbers = range(int(found[1]), int(found[2]) + 1)
    if not 0 < len(numbers) <= MAX_MEMBERS:
        raise DriftguardError(f"The range {found[0]} must have from 1 to {MAX_MEMBERS:,} numbers.")
    return [location.replace(found[0], f"{number:0{len(found[1])}}") for number in numbers]


def _key_of_damage(file: ListedFile) -> bytes:
    return key_of("damage", file.relative, file.version)


def _after(began: datetime | None, offset: float | None) -> datetime | None:
    return began + timedelta(seconds=offset) if began and offset is not None else None
