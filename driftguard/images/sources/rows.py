"""Turning a table's rows into items."""

import hashlib
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any, NamedTuple

from driftguard.errors import DriftguardError
from driftguard.images.base64_images import is_base64
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.logged.roles import LoggedColumns, LoggedRow
from driftguard.images.sources.annotations import Repeats
from driftguard.images.sources.columns import Columns
from driftguard.images.sources.partitions import Partition
from driftguard.images.sources.source import file_held_by
from driftguard.images.times import TimeColumn
from driftguard.images.values import image_item, unreadable_item
from driftguard.storage.places import Place

# JSON can spell half a character. The range between stands for the bytes of a file's name.
_BROKEN_CHARACTER = re.compile("[\ud800-\udc7f\udd00-\udfff]")
_FILES_TRIED = 20  # for the folder that a table's paths start from


class Row(NamedTuple):
    where: str  # such as "a.csv, line 3"
    cells: Mapping[Any, Any]
    columns: Columns


@dataclass(frozen=True)
class Rows:
    read: Callable[[], Iterable[Row]]
    # Where relative paths may start: the table's own folder first. Without any, the working one.
    folders: tuple[Place, ...] = ()
    partition: Partition = Partition()  # noqa: RUF009


class Entry(NamedTuple):
    item: Item
    # What ledger keys are made of: the row without its partition, and its path from the table.
    as_written: Item
    held: bytes  # the image's file, if the row holds it

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.held).hexdigest()


def items_from_rows(
    read: Callable[[], Iterable[tuple[str, Mapping[Any, Any]]]],
    columns: Columns,
    folder: Place | None,
) -> Iterator[Item]:
    """Of rows that are in memory, each with where it is."""
    rows = Rows(lambda: (Row(*row, columns) for row in read()), (folder,) if folder else ())
    repeats = Repeats()
    yield from (entry.item for entry in entries_of(rows, repeats))
    repeats.warn_of_those_kept()


def entries_of(rows: Rows, repeats: Repeats) -> Iterator[Entry]:
    partition, folders = rows.partition, _Folders(rows.folders)
    times = TimeColumn(lambda: (_time_cell(row, partition) for row in rows.read()))
    for row in rows.read():
        where, cells, columns = row
        cells = {**partition.cells, **cells} if partition.cells else cells
        image, as_written = _image_in(row, folders)
        time = _time(times, _time_cell(row, partition), where)
        segment = _label(cells.get(columns.segment))
        item = replace(
            image,
            time=time or partition.time,
            segment=segment or partition.segment,
            group=_label(cells.get(columns.group)),
            logged=_logged(columns.logged, cells, where) if columns.logged else None,
        )
        entry = Entry(item, replace(as_written, time=time, segment=segment), file_held_by(item))
        if _counts(entry, row, repeats):
            yield entry


def _logged(columns: LoggedColumns, cells: Mapping[Any, Any], where: str) -> LoggedRow:
    return LoggedRow(columns, {header: cells.get(header) for header in columns.used}, where)


def _counts(entry: Entry, row: Row, repeats: Repeats) -> bool:
    item, columns = entry.item, row.columns
    is_file = isinstance(item.read, FileReader)
    if not (is_file or columns.annotates):
        return True
    name = None if item.name == row.where else item.name
    # Equal bytes beside a label are a frozen camera's, and a frame's index may repeat.
    if name is None and not (entry.held and columns.annotates == "shapes"):
        return True
    ids = columns.logged.headers.get("id", ()) if columns.logged else ()
    image = name, entry.held and entry.digest, [*map(row.cells.get, ids)]
    if repeats.is_new(*image, item.time, item.segment):
        return True
    if not columns.annotates:
        repeats.keep(item)
    return not columns.annotates


class _Folders:
    """The first in which one of the table's files turns up serves for all of them."""

    def __init__(self, candidates: tuple[Place, ...]) -> None:
        self._candidates, self._tried = candidates, 0
        self._own = self._found = candidates[0] if candidates else None

    def items(self, value: Any, name: str) -> tuple[Item, Item]:
        """As found, and as written."""
        as_written = image_item(value, name, self._own)
        if self._candidates[1:] and self._tried < _FILES_TRIED:
            self._look_for(value, name)
        if self._found is self._own:
            return as_written, as_written
        return image_item(value, name, self._found), as_written

    def _look_for(self, value: Any, name: str) -> None:
        self._tried += 1
        readers = [image_item(value, name, folder).read for folder in self._candidates]
        places = [reader.place for reader in readers if isinstance(reader, FileReader)]
        if len({place.name for place in places}) > 1:  # so it is a relative path
            for folder, place in zip(self._candidates, places, strict=True):
                with suppress(DriftguardError):  # reading it tells of that
                    if place.details():
                        self._found, self._tried = folder, _FILES_TRIED
                        return


def _image_in(row: Row, folders: _Folders) -> tuple[Item, Item]:
    """As found, and as written."""
    where, cells, columns = row
    pixels, path = _filled(cells.get(columns.pixels)), _filled(cells.get(columns.path))
    if isinstance(pixels, Mapping):  # as Hugging Face datasets store an image
        path = path or _filled(pixels.get("path"))
        pixels = pixels.get("bytes")
    if is_base64(path):
        pixels, path = path, None
    if isinstance(pixels, UnreadableImage):
        item = unreadable_item(where, str(pixels))
        return item, item
    if is_base64(pixels):
        item = image_item(pixels, str(path or where))
        return item, folders.items(str(path), where)[1] if path else item
    if path is not None and isinstance(pixels, str | int | float | None):
        pixels = str(path)  # a column "image" or "bytes" beside a path may be an id or a size
    if pixels is None:
        item = unreadable_item(where, "the row names no image")
        return item, item
    return folders.items(pixels, str(path or where))


def _time_cell(row: Row, partition: Partition) -> Any:
    day, time = (_filled(row.cells.get(header)) for header in (row.columns.date, row.columns.time))
    if (date := day or partition.day) and re.match(r"\d{1,2}:\d\d", str(time)):
        return f"{date.date() if isinstance(date, datetime) else date} {time}"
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
    if not isinstance(value, str):
        return value
    text = value if value.isascii() else _BROKEN_CHARACTER.sub("\N{REPLACEMENT CHARACTER}", value)
    return text.strip() or None
