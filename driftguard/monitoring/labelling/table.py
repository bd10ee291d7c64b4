"""Reading a CSV or Parquet table of labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.logged import values
from driftguard.images.sources.headers import find_column, listed, plain
from driftguard.images.sources.table_files import CsvFile, is_parquet, open_parquet
from driftguard.monitoring.labelling.ids import KEY_COLUMN, from_text
from driftguard.storage.places import Place

_ID_HEADERS = ("id", "path", "imagepath", "filepath", "file", "filename", "name", "url")
_ROWS_AT_ONCE = 16_384

Labels = dict[str, tuple[str, ...]]  # all that the table gives for each


@dataclass
class LabelTable:
    by_id: Labels = field(default_factory=dict)  # or by path
    by_key: Labels = field(default_factory=dict)  # in a table that `export` wrote
    n_blank: int = 0


def read_labels(location: str, id_column: str | None, label_column: str) -> LabelTable:
    table = LabelTable()
    shared: dict[tuple[str, ...], tuple[str, ...]] = {}  # a million rows hold a few classes
    for where, cells in _rows(Place.at(location), id_column, label_column):
        key, image, label = (_text(cell, where) for cell in cells)
        if label is None:
            table.n_blank += 1
            continue
        labels, image = (table.by_key, key) if key else (table.by_id, image)
        if image is None:
            raise DriftguardError(f"{where} has the label {label!r} and no id.")
        if label not in (given := labels.get(image, ())):
            given = (*given, label)
            labels[image] = shared.setdefault(given, given)
    return table


def _rows(
    place: Place, id_column: str | None, label_column: str
) -> Iterator[tuple[str, list[Any]]]:
    """Where each is, and its key, id and label."""
    if is_parquet(place):
        with open_parquet(place) as table:
            columns = _columns(table.schema_arrow.names, place.name, id_column, label_column)
            batches = table.iter_batches(
                _ROWS_AT_ONCE, columns=[*filter(None, columns)], use_threads=False
            )
            for index, row in enumerate(row for batch in batches for row in batch.to_pylist()):
                yield f"{place.name}, row {index}", [*map(row.get, columns)]
        return
    if place.name.lower().endswith((".xlsx", ".xls", ".ods", ".json", ".jsonl")):
        raise DriftguardError(f"{place.name} is neither CSV nor Parquet: save it as 'CSV UTF-8'.")
    wanted = {*map(plain, (label_column, id_column or "id"))}
    if (file := CsvFile.at(place, lambda cells: not wanted.isdisjoint(map(plain, cells)))) is None:
        raise DriftguardError(f"{place.name} is empty.")
    columns = _columns(file.headers, place.name, id_column, label_column)
    for where, cells in file.rows([*filter(None, columns)]):
        yield where, [*map(cells.get, columns)]


def _columns(
    headers: Sequence[str], table: str, id_column: str | None, label_column: str
) -> list[Any]:
    key = find_column(headers, [KEY_COLUMN])
    image = find_column(headers, [id_column] if id_column else _ID_HEADERS)
    label = find_column(headers, [label_column])
    for found, name, option in (
        (image if id_column else image or key, id_column or "id", "--id-column"),
        (label, label_column, "--label-column"),
    ):
        if found is None:
            raise DriftguardError(
                f"{table} has no column {name!r}; name another with {option}. "
                f"Its columns: {listed(headers)}."
            )
    if image == label:
        raise DriftguardError(f"The column {label!r} cannot hold both ids and labels.")
    return [key, image, label]


def _text(cell: Any, where: str) -> str | None:
    if cell is None:
        return None
    try:
        if isinstance(cell, list | Mapping):
            raise DriftguardError("an id or a label is one name or number, not a list.")
        text = values.name(cell.decode(errors="replace") if isinstance(cell, bytes) else cell)
    except DriftguardError as error:
        raise DriftguardError(f"{where}: {error}") from None
    return text and from_text(text)
