"""Streaming the images that a CSV or Parquet table, or a pandas frame, holds or lists."""

import csv
import io
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.sources.rows import Columns, Named, Row, items_from_rows, names_images
from driftguard.images.sources.source import Counted, Listed, Source
from driftguard.storage.errors import reaching
from driftguard.storage.listing import Filter, list_files
from driftguard.storage.names import public_name
from driftguard.storage.places import Place

_PARQUET_SUFFIXES = (".parquet", ".pq")
_TABLE_SUFFIXES = (".csv", ".tsv", *_PARQUET_SUFFIXES)
_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_MAX_LINE_CHARACTERS = 2**20
_ROWS_AT_ONCE = 16  # they may be large photographs
_BUFFER_BYTES = 2**20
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
            read = _read_parquet if _is_parquet(place) else _read_csv
            for item in read(place, self._named):
                yield replace(item, relative=item.name.removeprefix(folder))


def _count_rows(location: str | Path) -> int | None:
    """The number of rows, if the tables state it."""
    count = 0
    for place in _table_files(location):
        if not _is_parquet(place):
            return None
        with _open_parquet(place) as table:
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


def _is_parquet(place: Place) -> bool:
    return place.name.lower().endswith(_PARQUET_SUFFIXES)


@contextmanager
def _open_parquet(place: Place) -> Iterator[Any]:
    import pyarrow
    import pyarrow.parquet

    with reaching(place.name), place.filesystem.open(place.path, "rb") as file:
        try:
            # Without a buffer size a whole row group is read at once, and it may be gigabytes.
            yield pyarrow.parquet.ParquetFile(file, buffer_size=_BUFFER_BYTES, pre_buffer=False)
        except Exception as error:
            is_bad_page = type(error) is OSError and error.errno is None  # as Arrow reports one
            if not is_bad_page and not isinstance(error, pyarrow.ArrowException):
                raise
            raise DriftguardError(f"{place.name} is damaged or is not Parquet: {error}") from None


def _read_parquet(place: Place, named: Named) -> Iterator[Item]:
    with _open_parquet(place) as table:
        columns = Columns.among(table.schema_arrow.names, place.name, named)
    rows_at_once = _ROWS_AT_ONCE if columns.pixels else 256 if columns.logged else 4096

    def rows() -> Iterator[Row]:
        with _open_parquet(place) as table:
            batches = table.iter_batches(rows_at_once, columns=columns.used, use_threads=False)
            for index, cells in enumerate(chain.from_iterable(b.to_pylist() for b in batches)):
                yield f"{place.name}, row {index}", cells

    return items_from_rows(rows, columns, place.parent)


def _read_csv(place: Place, named: Named) -> Iterator[Item]:
    start = list(islice(_lines(place), _MAX_LINES_ABOVE_HEADER + 1))
    if not any(line.strip() for line in start):
        return iter(())
    header_line, delimiter, headers = _find_header(start)
    columns = Columns.among(headers, place.name, named)
    on_one_line = [*columns.own, *(columns.logged.on_one_line if columns.logged else ())]

    def rows() -> Iterator[Row]:
        lines = islice(_lines(place), header_line, None)
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
        next_line = header_line + 1
        try:
            for cells in reader:
                where = f"{place.name}, line {next_line}"
                next_line = header_line + reader.line_num + 1
                if not any(cell.strip() for cell in cells) or cells == headers:
                    continue
                if any(cell.strip() for cell in cells[len(headers) :]):
                    raise DriftguardError(
                        f"{where} has more cells than the header. "
                        f"Put quotes around a value that holds {delimiter!r}."
                    )
                row = dict(zip(headers, cells, strict=False))
                if any("\n" in row.get(header, "").strip() for header in on_one_line):
                    raise DriftguardError(f"{where} opens a quote and does not close it.")
                yield where, row
        except csv.Error as error:
            raise DriftguardError(f"{place.name}, line {next_line} is not CSV: {error}") from None

    return items_from_rows(rows, columns, place.parent)


def _lines(place: Place) -> Iterator[str]:
    with reaching(place.name), place.filesystem.open(place.path, "rb") as file:
        text = io.TextIOWrapper(file, encoding="utf-8-sig")
        try:
            while line := text.readline(_MAX_LINE_CHARACTERS):
                if len(line) == _MAX_LINE_CHARACTERS:
                    raise DriftguardError(
                        f"{place.name} has a line of over {_MAX_LINE_CHARACTERS:,} characters."
                    )
                yield line
        except UnicodeDecodeError:
            raise DriftguardError(f"{place.name} is not UTF-8: save it as 'CSV UTF-8'.") from None


def _find_header(lines: list[str]) -> tuple[int, str, list[str]]:
    """The line that names an image column, its delimiter and its cells."""
    readings = [
        (number, delimiter, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines)
        if (text := line[: csv.field_size_limit()]).strip()
        for delimiter in _DELIMITERS
    ]
    # A title may itself read "Images", so the line with the most cells wins.
    candidates = [reading for reading in readings if names_images(reading[2])]
    return max(candidates or readings[: len(_DELIMITERS)], key=lambda r: sum(map(bool, r[2])))
