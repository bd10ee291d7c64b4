"""What a folder is read for: its images, or else one other kind of file."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from itertools import islice
from pathlib import Path

from driftguard.images.containers.video import Video
from driftguard.images.decoding.formats import UnusualTiff, open_image
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Item
from driftguard.images.sources.containers import FORMATS, Containers, format_of
from driftguard.images.sources.files import Files
from driftguard.images.sources.saved import FilesOrScores
from driftguard.images.sources.source import Bookmarks, Listed, Opened, Source
from driftguard.images.sources.table_formats import TABLE_SUFFIXES
from driftguard.images.suffixes import DICOM_SUFFIXES, PLAIN_SUFFIXES, counted_by_suffix, suffix_of
from driftguard.storage.listing import Filter, ListedFile, OnGap, list_files
from driftguard.storage.names import public_name

_ANY_SUFFIX = ("",)
_FILES_TRIED, _HEAD_BYTES = 5, 128 * 1024


class _Dicom(Files):
    kind = "DICOM"

    def files(self, enter: Filter | None, on_gap: OnGap | None) -> Iterator[ListedFile]:
        return list_files(self.location, DICOM_SUFFIXES, enter, on_gap=on_gap, once=True)


class _Suffixless(Files):
    """As scanners export them, and as object stores name what is uploaded."""

    kind = "suffixless"

    def files(self, enter: Filter | None, on_gap: OnGap | None) -> Iterator[ListedFile]:
        files = list_files(self.location, _ANY_SUFFIX, enter, on_gap=on_gap, once=True)
        return (f for f in files if not (suffix_of(f.relative) or f.name.endswith("/DICOMDIR")))


_KINDS = [_Dicom.kind, *(each.kind for each in FORMATS), _Suffixless.kind]


class Folder(FilesOrScores):
    def images(self) -> Iterable[Item]:
        return videos.images() if (videos := self._videos_asked_for()) else super().images()

    def kept(self) -> Iterable[Item]:
        if videos := self._videos_asked_for():
            return videos.kept()
        images = Files.images(self)
        assert isinstance(images, Sized)
        return other.kept() if not len(images) and (other := self._instead()) else images

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        videos = self._videos_asked_for()
        return videos.listing(enter) if videos else super().listing(enter)

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        if self.options.frame_rate:  # even while it has none
            videos = Containers(self.location, Video).like(self)
            yield from videos.news(enter, bookmarks)
            if not videos.has_listed_any and self._lake.holds_image_files():
                self.on_note("With `frame_rate`, only video is read: the source's images are not.")
            return
        listed = None
        for listed in super().news(enter, bookmarks):
            yield listed
        is_an_image = listed and listed.file and listed.name.lower().endswith(PLAIN_SUFFIXES)
        if not (listed and is_an_image and bookmarks.has_adopted(_KINDS)):
            return
        if bookmarks.has_adopted(kind for kind, _ in self._kinds_among(self._all_files(enter))):
            self.on_note(
                f"The source now holds images, such as {listed.name}, so its other files are "
                "ignored. To read those, end `source` in a glob such as /**/*.mp4."
            )

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        part = wanted[0].part if wanted else None
        if part and (of_format := format_of(part.name)):
            return Containers(self.location, of_format).like(self).open(wanted)
        return super().open(wanted)

    def other_kind(self) -> str | None:
        """That it is read for, if it has no images."""
        files = self._all_files(None)
        if any(file.name.lower().endswith(PLAIN_SUFFIXES) for file in files):
            return None
        return next((kind for kind, _ in self._kinds_among(files)), None)

    def _videos_asked_for(self) -> Source | None:
        videos = Containers(self.location, Video).like(self)
        if self.options.frame_rate and any(format_of(f.name) is Video for f in videos.files()):
            return videos
        return None

    def _instead(
        self, enter: Filter | None = None, bookmarks: Bookmarks | None = None
    ) -> Source | None:
        if bookmarks and bookmarks.has_taken_images() and not bookmarks.has_adopted(_KINDS):
            return super()._instead(enter, bookmarks)
        files = self._all_files(enter)
        if not _tables_describe_shards(files) and (other := super()._instead(enter, bookmarks)):
            return other
        found = dict(self._kinds_among(files))
        for kind, source in found.items():
            if bookmarks is None or bookmarks.adopts(kind):
                if ignored := [f.relative for f in files if _kind_of(f) not in (None, kind)]:
                    self.on_note(
                        f"{public_name(self.location)} holds several kinds of file. Ignored, "
                        f"unless a glob asks for them: {counted_by_suffix(ignored)}."
                    )
                return source.like(self)
        unknown = [f.relative for f in files if not f.name.lower().endswith(TABLE_SUFFIXES)]
        if unknown and not found and not (bookmarks and bookmarks.has_taken_images()):
            self.on_note(_nothing_known(self.location, unknown))
        return None

    def _all_files(self, enter: Filter | None) -> list[ListedFile]:
        files = list_files(self.location, _ANY_SUFFIX, enter, on_gap=lambda _: None, once=True)
        return [f for f in files if f.place.remote or Path(f.place.path).is_file()]

    def _kinds_among(self, files: Sequence[ListedFile]) -> Iterator[tuple[str, Source]]:
        """By the room that they take, so that a stray clip does not hide a folder of shards."""
        sizes: Counter[str | None] = Counter()
        for file in files:
            sizes[_kind_of(file)] += file.size
        formats = {each.kind: each for each in FORMATS}
        for kind, _ in sizes.most_common():
            if kind == _Dicom.kind:
                yield kind, _Dicom(self.location)
            elif kind:
                yield kind, Containers(self.location, formats[kind])
        suffixless = (file for file in files if not suffix_of(file.relative))
        if any(map(_begins_like_an_image, islice(suffixless, _FILES_TRIED))):
            yield _Suffixless.kind, _Suffixless(self.location)


def _kind_of(file: ListedFile) -> str | None:
    if file.name.lower().endswith(DICOM_SUFFIXES):
        return _Dicom.kind
    return of_format.kind if (of_format := format_of(file.name)) else None


def _tables_describe_shards(files: Sequence[ListedFile]) -> bool:
    """As img2dataset writes 00000.parquet beside 00000.tar."""
    names = {file.relative for file in files}
    return any(f"{name[:-4]}.parquet" in names for name in names if name.endswith(".tar"))


def _begins_like_an_image(file: ListedFile) -> bool:
    with suppress(Exception):  # Pillow raises nearly every type on what is no image
        head = FileReader(file.place, file.size).head(_HEAD_BYTES)
        with suppress(UnusualTiff):
            return head.startswith(b"DICM", 128) or bool(open_image(head))
        return True
    return False


def _nothing_known(location: str, paths: Sequence[str]) -> str:
    message = f"{public_name(location)} has no file with an image's suffix, only "
    suffixes = [*filter(None, map(suffix_of, paths))]
    if not suffixes:
        return f"{message}{counted_by_suffix(paths)}."
    commonest = Counter(suffixes).most_common(1)[0][0]
    return (
        f"{message}{counted_by_suffix(paths)}. If they are images, ask for them with a glob that "
        f"ends in /**/*{commonest}, and they are read by their content."
    )
