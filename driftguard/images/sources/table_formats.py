"""The rows of a table, whichever its format."""

from collections.abc import Callable, Iterator
from itertools import chain, islice
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.sources.columns import Columns, Named, names_images
from driftguard.images.sources.json_tables import JSON_SUFFIXES, json_rows
from driftguard.images.sources.partitions import Partition
from driftguard.images.sources.rows import Row, Rows
from driftguard.images.sources.score_file import HEADER
from driftguard.images.sources.table_files import (
    PARQUET_SUFFIXES,
    CsvFile,
    is_parquet,
    open_parquet,
)
from driftguard.images.sources.text_files import format_suffix
from driftguard.storage.places import Place

_TEXT_SUFFIXES = (".csv", ".tsv", *JSON_SUFFIXES)
TABLE_SUFFIXES = (*PARQUET_SUFFIXES, *_TEXT_SUFFIXES, *(f"{s}.gz" for s in _TEXT_SUFFIXES))
_ROWS_AT_ONCE = 16  # they may be large photographs


class HoldsScores(DriftguardError):
    """Their previews would pass for a column of images."""


def rows_of_file(place: Place, named: Named, partition: Partition, *, growing: bool) -> Rows:
    folders = (place.parent, *filter(None, [partition.lake]))
    if is_parquet(place):
        return Rows(_parquet_rows(place, named, partition), folders, partition)
    if format_suffix(place.name) in JSON_SUFFIXES:
        read, others = json_rows(place, named, partition, growing=growing)
        return Rows(read, folders + others, partition)
    return Rows(_csv_rows(place, named, partition), folders, partition)


def _parquet_rows(place: Place, named: Named, partition: Partition) -> Callable[[], Iterator[Row]]:
    def read() -> Iterator[Row]:
        with open_parquet(place) as table:
            if HEADER in (table.metadata.metadata or ()):
                raise HoldsScores(f"{place.name} holds saved scores, and is no table of images.")
            if not table.metadata.num_rows and partition.cells:
                return  # writers leave such files, without the others' columns

            def cells(at_once: int, headers: list[str] | None) -> Iterator[dict[str, Any]]:
                batches = table.iter_batches(at_once, columns=headers, use_threads=False)
                return chain.from_iterable(batch.to_pylist() for batch in batches)

            headers, first_rows = table.schema_arrow.names, islice(cells(4, None), _ROWS_AT_ONCE)
            columns = Columns.among(headers, place.name, named, lambda: first_rows, partition.cells)
            at_once = _ROWS_AT_ONCE if columns.pixels else 256 if columns.logged else 64
            for index, row in enumerate(cells(at_once, [h for h in columns.used if h in headers])):
                yield Row(f"{place.name}, row {index}", row, columns)

    return read


def _csv_rows(place: Place, named: Named, partition: Partition) -> Callable[[], Iterator[Row]]:
    if (file := CsvFile.at(place, lambda cells: names_images(cells, named.image))) is None:
        return lambda: iter(())
    first_rows = (cells for _, cells in islice(file.rows(()), _ROWS_AT_ONCE))
    columns = Columns.among(file.headers, place.name, named, lambda: first_rows, partition.cells)
    on_one_line = [*columns.own, *(columns.logged.on_one_line if columns.logged else ())]
    return lambda: (Row(where, cells, columns) for where, cells in file.rows(on_one_line))
