"""Streaming the images that a table, a glob of tables or a pandas frame holds or lists."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Sized
from dataclasses import replace
from functools import cached_property
from typing import Any

from driftguard.errors import DriftguardError, warn
from driftguard.images.containers.scratch import Scratch
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.logged.roles import Roles
from driftguard.images.sources.annotations import Repeats, annotation_in
from driftguard.images.sources.columns import Columns, Named
from driftguard.images.sources.json_tables import NoImageField
from driftguard.images.sources.partitions import Partition
from driftguard.images.sources.row_keys import ListedRow, RowKeys
from driftguard.images.sources.rows import Entry, entries_of, items_from_rows
from driftguard.images.sources.score_file import HEADER
from driftguard.images.sources.source import Bookmarks, Counted, Listed, Opened, Part, Source
from driftguard.images.sources.table_files import is_parquet, open_parquet
from driftguard.images.sources.table_formats import TABLE_SUFFIXES, rows_of_file
from driftguard.storage.errors import StorageUnavailable
from driftguard.storage.listing import Filter, Gap, ListedFile, list_files
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

NONE_NAMED = Named()
# Of Spark, Hive and Delta Lake: unfinished files, and those that are no rows of the table.
_WRITERS_FOLDERS = {"_temporary", "_delta_log", "_change_data", "_spark_metadata"}


class Table(Source):
    """One table, or each that a glob matches."""

    def __init__(self, location: str, named: Named = NONE_NAMED) -> None:
        super().__init__(location)
        self._named = named

    @staticmethod
    def accepts(location: str) -> bool:
        return public_name(location).rstrip("/").lower().endswith(TABLE_SUFFIXES)

    def images(self) -> Iterable[Item]:
        files = self.files()
        if files and not self._is_one_file:
            _warn_if_delta(self.partition_of(files[0]).lake or files[0].place.parent)

        def items() -> Iterator[Item]:
            repeats, failed = Repeats(), set[str]()
            for file in files:
                entries = self.entries(file, self._named, repeats)
                yield from (entry.item for entry in self._or_gap(file, entries, failed, len(files)))
            repeats.warn_of_those_kept()

        count = None if self.on_gap else self._count_rows(files)
        return items() if count is None else Counted(items, count)

    def kept(self) -> Iterable[Item]:
        images = self.images()
        if isinstance(images, Sized):
            return images  # the reader can choose among them as they pass
        scratch = Scratch()
        return (
            item
            if isinstance(item.read, FileReader)
            else replace(item, read=scratch.keep(item.read))
            for item in images
        )

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        files, keys = self.files(enter), RowKeys(as_parts=not self._is_one_file)
        return self._listed(files, keys, set(), len(files))

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        files = [file.with_stamp() for file in self.files(enter)]
        unread = files if self._is_one_file else [*bookmarks.unread(files)]
        keys, failed = RowKeys(as_parts=not self._is_one_file), set[str]()
        rows = [*self._listed(unread, keys, failed, len(files))]
        if finished := self._finished_with_copies(rows, files, unread, bookmarks):
            keys = RowKeys(as_parts=True)
            for _ in self._listed(finished, keys, set(), len(files)):
                pass  # only to count the copies
            rows = [*self._listed(unread, keys, failed, len(files))]
        for file in () if self._is_one_file else unread:
            if file.relative not in failed and file.is_dated:
                bookmarks.note(Part(file))
        by_path = bookmarks.taken(row.key_by_path for row in rows if row.key_by_path)
        return (row for row in rows if row.key_by_path not in by_path)

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        by_table: dict[str, dict[bytes, ListedRow]] = defaultdict(dict)
        for listed in wanted:
            assert isinstance(listed, ListedRow)
            by_table[listed.table.relative][listed.row] = listed
        for rows in by_table.values():
            file = next(iter(rows.values())).table
            entries = self._or_gap(file, self.entries(file, self._named, Repeats()), set(), 0)
            for opened in RowKeys(as_parts=False).identified(file, entries, self.scope(file)):
                if row := rows.pop(opened.listed.key, None):
                    yield opened._replace(listed=row)

    def files(self, enter: Filter | None = None) -> list[ListedFile]:
        if not (files := [*table_files(self, None)]):
            raise DriftguardError(f"No table matches {public_name(self.location)}.")
        return files

    def partition_of(self, file: ListedFile) -> Partition:
        return Partition() if self._is_one_file else Partition.of(file)

    def scope(self, file: ListedFile) -> tuple[str, ...]:
        """What the keys of its rows hold beside the rows' own cells."""
        return ()

    def entries(self, file: ListedFile, named: Named, repeats: Repeats) -> Iterator[Entry]:
        rows = rows_of_file(file.place, named, self.partition_of(file), growing=bool(self.on_gap))
        for item, as_written, held in entries_of(rows, repeats):
            yield Entry(self._placed(item), self._placed(as_written), held)

    @cached_property
    def folder(self) -> Place:
        """What the names of its images are relative to."""
        return Place.at(self.location).parent

    @cached_property
    def _is_one_file(self) -> bool:
        details = Place.at(self.location).details()
        return details is not None and details["type"] != "directory"

    def _placed(self, item: Item) -> Item:
        return replace(item, relative=item.name.removeprefix(f"{self.folder.name}/"))

    def _listed(
        self, files: Iterable[ListedFile], keys: RowKeys, failed: set[str], n_files: int
    ) -> Iterator[ListedRow]:
        """Without what was logged, which can be most of a table and has no part in a key."""
        roles = self._named.roles
        bare = Named(self._named.group, roles and Roles(image=roles.image, id=roles.id))
        for file in files:
            entries = self._or_gap(file, self.entries(file, bare, Repeats()), failed, n_files)
            for opened in keys.identified(file, entries, self.scope(file)):
                assert isinstance(opened.listed, ListedRow)
                yield opened.listed

    def _finished_with_copies(
        self,
        rows: Sequence[ListedRow],
        files: Sequence[ListedFile],
        unread: Sequence[ListedFile],
        bookmarks: Bookmarks,
    ) -> list[ListedFile]:
        """Only these tell whether an image that comes again was moved, or is a further copy."""
        if len(unread) == len(files):
            return []
        taken = bookmarks.taken(row.key for row in rows if row.shares_count)
        scopes = {self.scope(row.table) for row in rows if row.key in taken}
        new = {file.relative for file in unread}
        finished = (file for file in files if file.relative not in new and is_parquet(file.place))
        return [file for file in finished if self.scope(file) in scopes] if scopes else []

    def _or_gap(
        self, file: ListedFile, entries: Iterable[Entry], failed: set[str], n_files: int
    ) -> Iterator[Entry]:
        try:
            yield from entries
        except DriftguardError as error:
            failed.add(file.relative)
            if len(failed) == n_files or self._is_one_file:
                raise
            if self.on_gap:
                self.on_gap(Gap(file.name, file.relative, _fault_of_the_table(file, error)))
            elif isinstance(error, NoImageField):  # such as an hour of nothing but health checks
                warn(str(error))
            else:
                raise

    def _count_rows(self, files: Iterable[ListedFile]) -> int | None:
        """The number of images, if the tables state it."""
        count = 0
        for file in files:
            if not is_parquet(file.place):
                return None
            with open_parquet(file.place) as table:
                are_scores = HEADER in (table.metadata.metadata or ())
                if are_scores or annotation_in(table.schema_arrow.names):
                    return None
                count += table.metadata.num_rows
        return count


def read_frame(frame: Any, named: Named = NONE_NAMED) -> Iterator[Item]:
    columns = Columns.among(
        [*frame.columns], "The data frame", named, lambda: frame.head().to_dict("records")
    )
    used = frame[columns.used].astype(object)
    used = used.where(used.notna(), None)

    def rows() -> Iterator[tuple[str, dict[Any, Any]]]:
        for label, *cells in used.itertuples(name=None):
            yield f"row {label}", dict(zip(columns.used, cells, strict=True))

    return items_from_rows(rows, columns, None)


def table_files(
    source: Source, enter: Filter | None, also: tuple[str, ...] = ()
) -> Iterator[ListedFile]:
    suffixes = TABLE_SUFFIXES + also
    files = list_files(source.location, suffixes, enter, on_gap=source.on_gap, once=True)
    return (file for file in files if _WRITERS_FOLDERS.isdisjoint(file.relative.split("/")))


def _warn_if_delta(lake: Place) -> None:
    if (lake / "_delta_log").details():
        warn(
            f"{lake.name} is a Delta table, whose log is not read: rows that were deleted or "
            "rewritten count too, until VACUUM removes their files."
        )


def _fault_of_the_table(file: ListedFile, error: DriftguardError) -> str:
    """Raises the error again if it is one of the whole store."""
    if not isinstance(error, StorageUnavailable):
        return str(error)
    try:
        FileReader(file.place, file.size).head(1)
    except UnreadableImage as reason:
        return str(reason)
    raise error
