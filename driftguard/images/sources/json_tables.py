"""The rows of JSON Lines, of a JSON list of records and of a COCO file."""

import json
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import chain, islice
from typing import Any, NamedTuple

from driftguard.errors import DriftguardError
from driftguard.images.item import UnreadableImage
from driftguard.images.logged.roles import LoggedColumns
from driftguard.images.sources import coco, json_fields
from driftguard.images.sources.annotations import Annotation, annotation_in
from driftguard.images.sources.columns import (
    HOW_TO_NAME,
    Columns,
    Named,
    group_column,
    with_partitions,
)
from driftguard.images.sources.headers import find_column, listed
from driftguard.images.sources.partitions import Partition
from driftguard.images.sources.rows import Row
from driftguard.images.sources.text_files import format_suffix, lines_of, open_text
from driftguard.storage.places import Place

JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
MAX_DOCUMENT_CHARACTERS = 2**28
_MAX_DOCUMENT_CONTAINERS = 5_000_000  # each costs thirty times what it takes in the file
_MAX_FIELDS = 10_000
_FIRST_RECORDS = 20  # in which the fields that the user names must turn up
_IMAGE = object()  # the header of a record's image, whichever field it was in
_BARE = Columns(_IMAGE, None, None, None, None, None, None, annotates=None)
_MAX_LINES_WITHOUT_IMAGE = 1_000  # at the start of a file


class NoImageField(DriftguardError):
    """It is JSON, but no record holds or names an image."""


class _Record(NamedTuple):
    where: str
    fields: Mapping[str, Any]
    fault: str | None = None


def json_rows(
    place: Place, named: Named, partition: Partition, *, growing: bool
) -> tuple[Callable[[], Iterator[Row]], tuple[Place, ...]]:
    """Its rows, and other folders than its own where their paths may start.

    growing: A last line that is unfinished is left for later.
    """
    if format_suffix(place.name) != ".json" or _has_a_record_a_line(place):
        return lambda: _rows(_lines(place, growing), place.name, named, partition), ()
    document = _document(place)
    if isinstance(document, list):

        def records() -> Iterator[_Record]:
            return (_record(f"{place.name}, entry {at}", each) for at, each in enumerate(document))

        return lambda: _rows(records(), place.name, named, partition), ()
    images = document.get("images") if isinstance(document, dict) else None
    if not (isinstance(images, list) and all(isinstance(image, dict) for image in images)):
        raise DriftguardError(
            f"{place.name} is not JSON Lines, a list of records, or COCO with a list of 'images'."
        )
    return lambda: coco.rows(images, place.name, named), coco.folders(place)


def _rows(
    records: Iterator[_Record], table: str, named: Named, partition: Partition
) -> Iterator[Row]:
    first = [*islice(records, _FIRST_RECORDS)]
    fields = _Fields(table, named, partition)
    any_image = False
    for where, record, _ in first:
        count = len(json_fields.images_in(record, named.image, where))
        fields.note(json_fields.cells_of(record, 0, count or 1))
    waiting: list[Row] = []  # until an image shows that this is a log of images at all
    for where, record, fault in chain(first, records):
        images = json_fields.images_in(record, named.image, where)
        for index, image in enumerate(images or [fault and UnreadableImage(fault)]):
            cells: dict[Any, Any] = json_fields.cells_of(record, index, len(images) or 1)
            at = f"{where}, image {index}" if images[1:] else where
            fields.note(cells)
            if images:
                waiting.append(Row(at, cells | {_IMAGE: image}, fields.columns(cells)))
            else:
                waiting.append(Row(at, {_IMAGE: image}, _BARE))
        if any_image := any_image or bool(images):
            yield from waiting
            waiting.clear()
        elif len(waiting) > _MAX_LINES_WITHOUT_IMAGE:
            break
    if waiting:
        raise fields.no_image(named.image)


class _Fields:
    """Records differ: each gives its own time, and named fields are sought in all so far."""

    def __init__(self, table: str, named: Named, partition: Partition) -> None:
        self._table, self._named, self._partition = table, named, partition
        self._seen: dict[str, None] = {}
        self._found: tuple[Any, LoggedColumns | None] | None = None

    def note(self, names: Iterable[str]) -> None:
        for name in names:
            if name not in self._seen and len(self._seen) < _MAX_FIELDS:
                self._seen[name], self._found = None, None

    def columns(self, cells: Mapping[str, Any]) -> Columns:
        if self._found is None:
            headers, roles = (
                with_partitions([*self._seen], self._partition.cells),
                self._named.roles,
            )
            group = group_column(headers, self._table, self._named.group)
            self._found = group, roles.among(headers, self._table) if roles else None
        date, time, segment, annotates = _own_columns(tuple(cells))
        return Columns(_IMAGE, None, date, time, segment, *self._found, annotates)

    def no_image(self, named: str | None) -> DriftguardError:
        if not self._seen:
            return DriftguardError(f"{self._table} is not JSON Lines, with one object a line.")
        lack = (
            f"no image in a field {named!r}" if named else "no field that holds or names an image"
        )
        return NoImageField(
            f"{self._table} has {lack}. Its fields: {listed([*self._seen])}. {HOW_TO_NAME}."
        )


@lru_cache(maxsize=32)
def _own_columns(fields: tuple[str, ...]) -> tuple[Any, Any, Any, Annotation | None]:
    date, segment = find_column(fields, ["date"]), find_column(fields, ["segment"])
    return date, json_fields.time_field(fields), segment, annotation_in(fields)


def _record(where: str, value: Any) -> _Record:
    if not isinstance(value, dict):
        return _Record(where, {}, "it is not a JSON object")
    return _Record(where, json_fields.opened(value))


def _lines(place: Place, growing: bool) -> Iterator[_Record]:
    for number, line in enumerate(lines_of(place), 1):
        if not line.isspace():
            where = f"{place.name}, line {number}"
            try:
                value = json.loads(line.removeprefix("\ufeff"))  # files are joined with `cat`
            except (ValueError, RecursionError):
                if line.endswith("\n") or not growing:
                    yield _Record(where, {}, "the line is cut short, or is not JSON")
            else:
                yield _record(where, value)


def _has_a_record_a_line(place: Place) -> bool:
    """Spark and pandas call JSON Lines .json."""
    try:
        first = json.loads(next((line for line in lines_of(place) if not line.isspace()), "{}"))
    except (ValueError, RecursionError):
        return False
    images = first.get("images") if isinstance(first, dict) else []
    return not isinstance(images, list) or any(isinstance(image, str) for image in images)


def _document(place: Place) -> Any:
    pieces, length, containers = [], 0, 0
    with open_text(place) as text:
        while piece := text.read(2**20):
            pieces.append(piece)
            length += len(piece)
            containers += piece.count("[") + piece.count("{")
            if length > MAX_DOCUMENT_CHARACTERS or containers > _MAX_DOCUMENT_CONTAINERS:
                raise DriftguardError(
                    f"{place.name} is past the limit of {MAX_DOCUMENT_CHARACTERS >> 20} MiB, or "
                    f"{_MAX_DOCUMENT_CONTAINERS:,} lists and objects, for JSON that is read whole. "
                    "Give the images' folder, or JSON Lines."
                )
    try:
        return json.loads("".join(pieces), object_hook=coco.unless_a_shape)
    except (ValueError, RecursionError) as error:
        raise DriftguardError(f"{place.name} is not JSON: {error}") from None
