"""What the columns of a table mean, and turning its rows into items."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.logged.roles import LoggedColumns, LoggedRow, Roles
from driftguard.images.sources.headers import find_column, listed, plain
from driftguard.images.times import TimeColumn
from driftguard.images.values import image_item, unreadable_item
from driftguard.storage.places import Place

Row = tuple[str, Mapping[Any, Any]]  # where it is, such as "a.csv, line 3", and its cells

_PIXEL_HEADERS = ("image", "img", "bytes", "imagebytes", "pixelvalues", "images")
_PATH_HEADERS = ("path", "imagepath", "filepath", "url", "imageurl", "uri", "file", "filename")
_TIME_HEADERS = ("time", "timestamp", "datetime")


def names_images(headers: Iterable[Any]) -> bool:
    return any(plain(header) in _PIXEL_HEADERS + _PATH_HEADERS for header in headers)


@dataclass(frozen=True)
class Named:
    """The columns that the user names."""

    group: str | None = None
    roles: Roles | None = None


@dataclass(frozen=True)
class Columns:
    """The header that plays each part, or None."""

    pixels: Any
    path: Any
    date: Any
    time: Any
    segment: Any
    group: Any
    logged: LoggedColumns | None

    @classmethod
    def among(cls, headers: Sequence[Any], table: str, named: Named) -> "Columns":
        group_column, all_of_them = named.group, listed(headers)
        image = named.roles and named.roles.image
        if image and find_column(headers, [image]) is None:
            raise DriftguardError(f"{table} has no column {image!r}. Its columns: {all_of_them}.")
        if not image and not names_images(headers):
            raise DriftguardError(
                f"{table} needs a column called 'path' or 'image'. Its columns: {all_of_them}."
            )
        group = find_column(headers, [group_column or "group"])
        if group_column and group is None:
            raise DriftguardError(
                f"{table} has no column {group_column!r}. Its columns: {all_of_them}."
            )
        return cls(
            pixels=find_column(headers, [image] if image else _PIXEL_HEADERS),
            path=None if image else find_column(headers, _PATH_HEADERS),
            date=find_column(headers, ["date"]),
            time=find_column(headers, _TIME_HEADERS),
            segment=find_column(headers, ["segment"]),
            group=group,
            logged=named.roles.among(headers, table) if named.roles else None,
        )

    @property
    def own(self) -> list[Any]:
        """Those that every table may have, without being asked for."""
        parts = self.pixels, self.path, self.date, self.time, self.segment, self.group
        return [header for header in parts if header is not None]

    @property
    def used(self) -> list[Any]:
        return list(dict.fromkeys([*self.own, *(self.logged.used if self.logged else ())]))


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
            logged=_logged(columns.logged, cells, where) if columns.logged else None,
        )


def _logged(columns: LoggedColumns, cells: Mapping[Any, Any], where: str) -> LoggedRow:
    return LoggedRow(columns, {header: cells.get(header) for header in columns.used}, where)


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
