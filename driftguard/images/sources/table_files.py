"""Opening a CSV or Parquet file, whatever its columns mean."""

import csv
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from driftguard.errors import DriftguardError
from driftguard.images.base64_images import is_base64, is_base64_image
from driftguard.images.sources.text_files import MAX_LINE_CHARACTERS, lines_of
from driftguard.storage.errors import reaching
from driftguard.storage.places import Place

PARQUET_SUFFIXES = (".parquet", ".pq")
_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_MAX_CELL_CHARACTERS = 2**17
_UNNAMED_COLUMNS = 100  # of a file without a header
_BUFFER_BYTES = 2**20

IsHeader = Callable[[list[str]], bool]


def is_parquet(place: Place) -> bool:
    return place.name.lower().endswith(PARQUET_SUFFIXES)


@contextmanager
def open_parquet(place: Place) -> Iterator[Any]:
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


@dataclass(frozen=True)
class CsvFile:
    place: Place
    header_line: int
    delimiter: str
    headers: list[str]

    @classmethod
    def at(cls, place: Place, is_header: IsHeader) -> Self | None:
        """None if it is empty."""
        # The module has one limit for the whole process, so it is raised and never lowered.
        csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_CHARACTERS))
        lines = islice(lines_of(place), _MAX_LINES_ABOVE_HEADER + 1)
        start = [line[:_MAX_CELL_CHARACTERS] for line in lines]
        return cls(place, *_find_header(start, is_header)) if any(map(str.strip, start)) else None

    def rows(self, on_one_line: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """Where each is, and its cells. A line break in one of those columns is a stray quote."""
        place, header_line, headers = self.place, self.header_line, self.headers
        lines = islice(lines_of(place), header_line, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
        next_line = header_line + 1
        try:
            for cells in reader:
                where = f"{place.name}, line {next_line}"
                next_line = header_line + reader.line_num + 1
                _check_lengths(cells, where)
                if not any(cell.strip() for cell in cells) or cells == headers:
                    continue
                if any(cell.strip() for cell in cells[len(headers) :]):
                    raise DriftguardError(
                        f"{where} has more cells than the header. "
                        f"Put quotes around a value that holds {self.delimiter!r}."
                    )
                row = dict(zip(headers, cells, strict=False))
                broken = (row[h] for h in on_one_line if "\n" in row.get(h, "").strip())
                if not all(map(is_base64_image, broken)):  # which may be wrapped
                    raise DriftguardError(f"{where} opens a quote and does not close it.")
                yield where, row
        except csv.Error as error:
            raise DriftguardError(f"{place.name}, line {next_line} is not CSV: {error}") from None


def _check_lengths(cells: Iterable[str], where: str) -> None:
    if any(len(cell) > _MAX_CELL_CHARACTERS and not is_base64(cell) for cell in cells):
        raise DriftguardError(
            f"{where} has a cell past the limit of {_MAX_CELL_CHARACTERS} characters, which only "
            "base64 may exceed. Is a quote left open?"
        )


def _find_header(lines: list[str], is_header: IsHeader) -> tuple[int, str, list[str]]:
    """The header's line, or 0 where there is none; its delimiter; and its cells."""
    readings = [
        (number, delimiter, next(csv.reader([line], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines, 1)
        if line.strip()
        for delimiter in _DELIMITERS
    ]
    first = readings[: len(_DELIMITERS)]
    # A title may itself read "Images", so the line with the most cells wins.
    candidates = [reading for reading in readings if is_header(reading[2])]
    line, delimiter, cells = max(candidates or first, key=lambda r: sum(map(bool, r[2])))
    if not candidates:
        for _, each, row in sorted(first, key=lambda reading: -len(reading[2])):
            if any(map(is_base64_image, row)):
                return 0, each, [f"column {number}" for number in range(1, _UNNAMED_COLUMNS + 1)]
    return line, delimiter, cells
