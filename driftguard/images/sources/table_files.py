"""Opening a CSV or Parquet file, whatever its columns mean."""

import csv
import io
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Self

from driftguard.errors import DriftguardError
from driftguard.storage.errors import reaching
from driftguard.storage.places import Place

PARQUET_SUFFIXES = (".parquet", ".pq")
_DELIMITERS = ",;\t|"
_MAX_LINES_ABOVE_HEADER = 20
_MAX_LINE_CHARACTERS = 2**20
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
        start = list(islice(_lines(place), _MAX_LINES_ABOVE_HEADER + 1))
        return cls(place, *_find_header(start, is_header)) if any(map(str.strip, start)) else None

    def rows(self, on_one_line: Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
        """Where each is, and its cells. A line break in one of those columns is a stray quote."""
        place, header_line, headers = self.place, self.header_line, self.headers
        lines = islice(_lines(place), header_line, None)
        reader = csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True)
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
                        f"Put quotes around a value that holds {self.delimiter!r}."
                    )
                row = dict(zip(headers, cells, strict=False))
                if any("\n" in row.get(header, "").strip() for header in on_one_line):
                    raise DriftguardError(f"{where} opens a quote and does not close it.")
                yield where, row
        except csv.Error as error:
            raise DriftguardError(f"{place.name}, line {next_line} is not CSV: {error}") from None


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


def _find_header(lines: list[str], is_header: IsHeader) -> tuple[int, str, list[str]]:
    """The header's line, its delimiter and its cells."""
    readings = [
        (number, delimiter, next(csv.reader([text], delimiter=delimiter, skipinitialspace=True)))
        for number, line in enumerate(lines)
        if (text := line[: csv.field_size_limit()]).strip()
        for delimiter in _DELIMITERS
    ]
    # A title may itself read "Images", so the line with the most cells wins.
    candidates = [reading for reading in readings if is_header(reading[2])]
    return max(candidates or readings[: len(_DELIMITERS)], key=lambda r: sum(map(bool, r[2])))
