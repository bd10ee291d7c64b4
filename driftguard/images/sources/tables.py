"""Streaming the images that a CSV or Parquet table, or a pandas frame, holds or lists."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.sources.rows import Columns, Named, Row, items_from_rows, names_images
from driftguard.images.sources.source import Counted, Listed, Source
from driftguard.images.sources.table_files import (
    PARQUET_SUFFIXES,
    CsvFile,
    is_parquet,
    open_parquet,
)
from driftguard.storage.listing import Filter, list_files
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
        count = _count_rows(self.location)
        return self._rows() if count is None else Counted(self._rows, count)

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        """Without what was logged, which can be most of a table and has no part in a key."""
        return Source.listing(Table(self.location, Named(self._named.group)))

    def _rows(self) -> Iterator[Item]:
        folder = f"{Place.at(self.location).parent.name}/"
        for place in _table_files(self.location):
            read = _read_parquet if is_parquet(place) else _read_csv
            for item in read(place, self._named):
                yield replace(item, relative=item.name.removeprefix(folder))


def _count_rows(location: str | Path) -> int | None:
    """The number of rows, if the tables state it."""
    count = 0
    for place in _table_files(location):
        if not is_parquet(place):
            return None
        with open_parquet(place) as table:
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


def _table_files(location: str | Path) -> list[Place]:
    places = [file.place for file in list_files(location, _TABLE_SUFFIXES)]
    if not places:
        raise DriftguardError(f"No table matches {public_name(str(location))}.")
    return places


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
