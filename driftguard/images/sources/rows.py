"""What the columns of a table mean, and turning its rows into items."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.times import TimeColumn
from driftguard.images.values import image_item, unreadable_item
from driftguard.storage.places import Place

Row = tuple[str, Mapping[Any, Any]]  # where it is, such as "a.csv, line 3", and its cells

_PIXEL_HEADERS = ("image", "img", "bytes", "imagebytes", "pixelvalues", "images")
_PATH_HEADERS = ("path", "imagepath", "filepath", "url", "imageurl", "uri", "file", "filename")
_TIME_HEADERS = ("time", "timestamp", "datetime")


def find_column(headers: Iterable[Any], names: Iterable[str]) -> Any:
    """The header for the first of the names that is there, whatever its case and spacing."""
    plain = [(_plain(header), header) for header in headers]
    for name in map(_plain, names):
        found = [header for spelling, header in plain if spelling == name]
        if len(found) > 1:
            raise DriftguardError(f"{len(found)} columns are called {found[0]!r}: keep one.")
        if found:
            return found[0]
    return None


def names_images(headers: Iterable[Any]) -> bool:
    return any(_plain(header) in _PIXEL_HEADERS + _PATH_HEADERS for header in headers)


def _plain(header: Any) -> str:
    return re.sub(r"[\s_-]", "", str(header)).casefold()


@dataclass(frozen=True)
class Columns:
    """The header that plays each part, or None."""

    pixels: Any
    path: Any
    date: Any
    time: Any
    segment: Any
    group: Any

    @classmethod
    def among(cls, headers: Sequence[Any], table: str, group_column: str | None) -> "Columns":
        listed = ", ".join(map(str, headers[:20])) or "none"
        if not names_images(headers):
            raise DriftguardError(
                f"{table} needs a column called 'path' or 'image'. Its columns: {listed}."
            )
        group = find_column(headers, [group_column or "group"])
        if group_column and group is None:
            raise DriftguardError(f"{table} has no column {group_column!r}. Its columns: {listed}.")
        return cls(
            pixels=find_column(headers, _PIXEL_HEADERS),
            path=find_column(headers, _PATH_HEADERS),
            date=find_column(headers, ["date"]),
            time=find_column(headers, _TIME_HEADERS),
            segment=find_column(headers, ["segment"]),
            group=group,
        )

    @property
    def used(self) -> list[Any]:
        return list(dict.fromkeys(header for header in vars(self).values() if header is not None))


def items_from_rows(
    rows: Callable[[], Iterable[Row]], columns: Columns, folder: Place | None
) -> Iterator[Item]:
    """Relative paths start at `folder`, or else at the working directory."""
    times = TimeColumn(lambda: (_time_cell(cells, columns) for _, cells in rows()))
    for where, cells in rows():
        yield replace(
            _image_in(cells, columns, where, folder),
            time=_time(times, _time_cell(cells, columns), where),
            segment=_label(cells.get(columns.segment)),
            group=_label(cells.get(columns.group)),
        )


def _image_in(cells: Mapping[Any, Any], columns: Columns, where: str, folder: Place | None) -> Item:
    pixels, path = _filled(cells.get(columns.pixels)), _filled(cells.get(columns.path))
    if isinstance(pixels, Mapping):  # as Hugging Face datasets store an image
        path = path or pixels.get("path")
        pixels = pixels.get("bytes")
    if path is not None and isinstance(pixels, str | int | float | None):
        pixels = str(path)  # a column "image" or "bytes" beside a path may be an id or a size
    if pixels is None:
        return unreadable_item(where, "the row names no image")
    return image_item(pixels, str(path or where), folder)


def _time_cell(cells: Mapping[Any, Any], columns: Columns) -> Any:
    day, time = _filled(cells.get(columns.date)), _filled(cells.get(columns.time))
    if day is not None and re.match(r"\d{1,2}:\d\d", str(time)):
        return f"{day.date() if isinstance(day, datetime) else day} {time}"
    return day if time is None else time


def _time(times: TimeColumn, value: Any, where: str) -> datetime | None:
    try:
        return None if value is None else times.parse(value)
    except ValueError as error:
        raise DriftguardError(
            f"{where}: the time {str(value)[:60]!r} {error}. Write it as 2024-01-31 14:30:00, "
            "or rename the column if it is not when the image was taken."
        ) from None


def _label(value: Any) -> str | None:
    value = _filled(value)
    # One missing cell turns a pandas column of integers into floats, also in the CSV it writes.
    return None if value is None else re.sub(r"^(-?\d+)\.0$", r"\1", str(value))


def _filled(value: Any) -> Any:
    return (value.strip() or None) if isinstance(value, str) else value
