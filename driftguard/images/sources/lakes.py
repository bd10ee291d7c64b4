"""A folder of tables, such as a partitioned lake or an endpoint's captures, as one table."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cached_property

from driftguard.errors import DriftguardError, warn
from driftguard.images.containers.archives import Archive
from driftguard.images.containers.video import Video
from driftguard.images.file_reader import FileReader
from driftguard.images.sources.annotations import Repeats
from driftguard.images.sources.columns import Named
from driftguard.images.sources.files import list_image_files
from driftguard.images.sources.partitions import Partition
from driftguard.images.sources.rows import Entry
from driftguard.images.sources.source import Bookmarks
from driftguard.images.sources.table_files import PARQUET_SUFFIXES
from driftguard.images.sources.table_formats import HoldsScores
from driftguard.images.sources.tables import NONE_NAMED, Table, table_files
from driftguard.images.sources.text_files import format_suffix
from driftguard.storage.errors import StorageUnavailable
from driftguard.storage.listing import Filter, ListedFile, root_of
from driftguard.storage.places import Place

# Outside a partition, a CSV or JSON file is as likely to be a note about the folder.
_ANYWHERE = (*PARQUET_SUFFIXES, ".jsonl", ".ndjson")
_DESCRIBED = (*Archive.suffixes, *Video.suffixes)
_FILES_TRIED = 10  # for one that is not damaged


class Lake(Table):
    """A folder that also holds images is none, so this is tried only where no image is found."""

    kind = "tables"

    def __init__(self, location: str, named: Named = NONE_NAMED) -> None:
        super().__init__(location, named)
        self._found: list[ListedFile] | None = None

    def found(self, enter: Filter | None = None, bookmarks: Bookmarks | None = None) -> bool:
        """The next to ask for the files gets this listing."""
        files = self._found = self._list(enter)
        if not files or (enter and self.holds_image_files()):
            return False
        if bookmarks and bookmarks.has_adopted([self.kind]):
            return True
        asked = self._named.roles is not None
        if not (asked or any(Partition.of(f).cells for f in files) or self._gives_images(files)):
            return False
        return bookmarks is None or bookmarks.adopts(self.kind, asked)

    def holds_image_files(self) -> bool:
        images = list_image_files(self.location, enter=lambda _: True, on_gap=lambda _: None)
        return next(images, None) is not None

    def files(self, enter: Filter | None = None) -> list[ListedFile]:
        found, self._found = self._found, None
        return self._list(enter) if found is None else found

    def scope(self, file: ListedFile) -> tuple[str, ...]:
        return tuple(f"{name}={value}" for name, value in Partition.of(file).cells.items())

    def entries(self, file: ListedFile, named: Named, repeats: Repeats) -> Iterator[Entry]:
        with suppress(HoldsScores):  # a monitor may keep its state below its source
            yield from super().entries(file, named, repeats)

    @cached_property
    def folder(self) -> Place:
        return root_of(self.location)

    def _list(self, enter: Filter | None) -> list[ListedFile]:
        """Without a table that only describes the shard or the clip of the same name."""
        files = [*table_files(self, enter, also=_DESCRIBED)]
        described = {_stem(file) for file in files if file.name.lower().endswith(_DESCRIBED)}
        return [
            file
            for file in files
            if format_suffix(file.name) in _ANYWHERE or Partition.of(file).cells
            if _stem(file) not in described
        ]

    def _gives_images(self, files: Sequence[ListedFile]) -> bool:
        """A list of the folder's own images, which are away for now, does not."""
        faults = []
        for file in sorted(files, key=lambda file: "scores/" in file.relative)[:_FILES_TRIED]:
            try:
                for item, _, _ in self.entries(file, Named(), Repeats()):
                    is_inside = item.name.startswith(f"{self.folder.name}/")
                    return not (isinstance(item.read, FileReader) and is_inside)
            except StorageUnavailable:
                raise
            except DriftguardError as error:
                faults.append(str(error))
        if faults and not self.on_gap:
            warn(f"{self.folder.name} holds no image files. {faults[0]}")
        return False


def _stem(file: ListedFile) -> str:
    return re.sub(r"(\.tar)?\.\w+$", "", file.relative.removesuffix(".gz"))
