"""Streaming the images that a CSV or Parquet table, or a pandas frame, holds or lists."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.logged.roles import Roles
from driftguard.images.sources.rows import Columns, Named, Row, items_from_rows, names_images
from driftguard.images.sources.source import Counted, Listed, Source
from driftguard.images.sources.table_files import (
    PARQUET_SUFFIXES,
    CsvFile,
    is_parquet,
    open_parquet,
)
from driftguard.storage.errors import StorageUnavailable
from driftguard.storage.listing import Filter, Gap, ListedFile, OnGap, list_files
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

_TABLE_SUFFIXES = (".csv", ".tsv", *PARQUET_SUFFIXES)
_ROWS_AT_ONCE = 16  # they may be large photographs
NONE_NAMED = Named()


class Table(Source):
    """One table, or each that a glob matches. Paths are relative to the table."""

    def __init__(self, location: str, named: Named = NONE_NAMED) -> None:
        super().__init__(location)
        self._named = named

    @staticmethod
    def accepts(location: str) -> bool:
        return public_name(location).rstrip("/").lower().endswith(_TABLE_SUFFIXES)

    def images(self) -> Iterable[Item]:
        count = None if self.on_gap else _count_rows(self.location)
        return self._rows() if count is None else Counted(self._rows, count)

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        """Without what was logged, which can be most of a table and has no part in a key."""
        roles = self._named.roles
        bare = Table(self.location, Named(self._named.group, roles and Roles(image=roles.image)))
        bare.on_gap = self.on_gap
        return Source.listing(bare)

    def _rows(self) -> Iterator[Item]:
        folder = f"{Place.at(self.location).parent.name}/"
        files, failures = _table_files(self.location, self.on_gap), 0
        for file in files:
            read = _read_parquet if is_parquet(file.place) else _read_csv
            try:
                for item in read(file.place, self._named):
                    yield replace(item, relative=item.name.removeprefix(folder))
            except DriftguardError as error:
                failures += 1
                if not self.on_gap or failures == len(files):
                    raise
                self.on_gap(Gap(file.name, file.relative, _fault_of_the_table(file, error)))


def _fault_of_the_table(file: ListedFile, error: DriftguardError) -> str:
    """Raises the error again if it is one of the whole store."""
    if not isinstance(error, StorageUnavailable):
        return str(error)
    try:
        FileReader(file.place, file.size).head(1)
    except UnreadableImage as reason:
        return str(reason)
    raise error


def _count_rows(location: str | Path) -> int | None:
    """The number of rows, if the tables state it."""
    count = 0
    for file in _table_files(location):
        if not is_parquet(file.place):
            return None
        with open_parquet(file.place) as table:
            count += table.metadata.num_rows
    return count


def read_frame(frame: Any, named: Named = NONE_NAMED) -> Iterator[Item]:
    columns = Columns.among(list(frame.columns), "The data frame", named)
    used = frame[columns.used].astype(object)
    used = used.where(used.notna(), None)

    def rows() -> Iterator[Row]:
        for label, *cells in used.itertuples(name=None):
            yield f"row {label}", dict(zip(columns.used, cells, strict=True))

    return items_from_rows(rows, columns, None)


def _table_files(location: str | Path, on_gap: OnGap | None = None) -> list[ListedFile]:
    files = [*list_files(location, _TABLE_SUFFIXES, on_gap=on_gap, once=True)]
    if not files:
        raise DriftguardError(f"No table matches {public_name(str(location))}.")
    return files


def _read_parquet(place: Place, named: Named) -> Iterator[Item]:
    with open_parquet(place) as table:
        columns = Columns.among(table.schema_arrow.names, place.name, named)
    rows_at_once = _ROWS_AT_ONCE if columns.pixels else 256 if columns.logged else 4096

    def rows() -> Iterator[Row]:
        with open_parquet(place) as table:
            batches = table.iter_batches(rows_at_once, columns=columns.used, use_threads=False)
            for index, cells in enumerate(chain.from_iterable(b.to_pylist() for b in batches)):
                yield f"{place.name}, row {index}", cells

    return items_from_rows(rows, columns, place.parent)


def _read_csv(place: Place, named: Named) -> Iterator[Item]:
    if (file := CsvFile.at(place, names_images)) is None:
        return iter(())
    columns = Columns.among(file.headers, place.name, named)
    on_one_line = [*columns.own, *(columns.logged.on_one_line if columns.logged else ())]
    return items_from_rows(lambda: file.rows(on_one_line), columns, place.parent)
