"""Image files in a folder, under a URL or matching a glob."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from driftguard.errors import warn
from driftguard.images.file_reader import FileReader, file_item
from driftguard.images.item import Content, Item, UnreadableImage
from driftguard.images.masks import MaskFolders
from driftguard.images.sources.source import CHANGED, Counted, Listed, Opened, Source, key_of
from driftguard.images.suffixes import PLAIN_SUFFIXES, suffix_of
from driftguard.images.values import image_item, unreadable_item
from driftguard.storage.errors import reaching
from driftguard.storage.listing import (
    Filter,
    Gap,
    ListedFile,
    OnGap,
    as_it_is_now,
    list_files,
    root_of,
)
from driftguard.storage.names import is_url, public_name

_REOPEN_ATTEMPTS = 3


class Files(Source):
    @staticmethod
    def accepts(location: str) -> bool:
        return True

    def images(self) -> Iterable[Item]:
        def items(gaps: list[Gap], quietly: bool = False) -> Iterator[Item]:
            yield from map(_item, self._without_masks(self.files(None, gaps.append), quietly))
            yield from (replace(unreadable_item(g.name, g.reason), is_gap=True) for g in gaps)

        gaps: list[Gap] = []
        images: Iterable[Item]
        if is_url(self.location):
            images = list(items(gaps))  # one listing, as it is slow
        else:
            images = Counted(lambda: items([], quietly=True), sum(1 for _ in items(gaps)))
        if gaps:  # among the skipped, a folder looks like a single image
            warn(f"{gaps[0]}{f' So were {len(gaps) - 1:,} more.' if gaps[1:] else ''}")
        return images

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        return map(_listed, self._without_masks(self.files(enter, self.on_gap)))

    def files(self, enter: Filter | None, on_gap: OnGap | None) -> Iterator[ListedFile]:
        """A glob such as *.dcm asks for that suffix, whatever it is."""
        asked = suffix_of(public_name(self.location))
        suffixes = (*PLAIN_SUFFIXES, asked) if asked and "*" in self.location else PLAIN_SUFFIXES
        return list_files(self.location, suffixes, enter, on_gap=on_gap, once=True)

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        for listed in wanted:
            assert listed.file is not None
            item = _item(listed.file)
            # Other stores may describe a file one way in a listing and another way by itself.
            if not item.remote or item.name.startswith(("s3://", "ftp", "sftp://", "ssh://")):
                item = replace(item, read=_ListedVersion(listed.file))
            yield Opened(listed, item)

    def reopen(self, listed: Listed) -> Opened | None:
        assert listed.file is not None
        for _ in range(_REOPEN_ATTEMPTS):
            with suppress(UnreadableImage):
                if file := as_it_is_now(listed.file):
                    item = image_item(_ListedVersion(file)(), file.name)
                    return Opened(_listed(file), item, file.size)
        return None

    def _without_masks(
        self, files: Iterable[ListedFile], quietly: bool = False
    ) -> Iterator[ListedFile]:
        masks = MaskFolders(self._children, self.location if "*" in self.location else "")
        yield from (file for file in files if masks.keeps(file.relative))
        for note in () if quietly else masks.notes():
            self.on_note(note)

    def _children(self, relative: str) -> list[str]:
        folder = root_of(self.location) / relative
        with reaching(folder.name):
            entries = folder.filesystem.ls(folder.path, detail=True)
        return [e["name"].rstrip("/").rpartition("/")[2] for e in entries if e["type"] != "file"]


def list_image_files(
    location: str | Path, *, enter: Filter | None = None, on_gap: OnGap | None = None
) -> Iterator[ListedFile]:
    return list_files(location, PLAIN_SUFFIXES, enter, on_gap=on_gap, once=True)


def _item(file: ListedFile) -> Item:
    return file_item(file.place, file.size, file.relative)


def _listed(file: ListedFile) -> Listed:
    return Listed(key_of(file.relative, file.version), file.name, file.relative, file=file)


@dataclass(frozen=True, slots=True)
class _ListedVersion:
    """Without this, a file that changes after its listing would count under both versions."""

    file: ListedFile

    def __call__(self) -> Content:
        content = FileReader(self.file.place, self.file.size)()
        current = as_it_is_now(self.file)
        if current and current.version != self.file.version:
            raise UnreadableImage(CHANGED)
        return content
