"""What was logged beside the images, as columns of the scores. Any row may lack any of them."""

import json
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from driftguard.images.logged.detections import Detection
from driftguard.images.logged.predictions import Prediction
from driftguard.images.logged.record import Logged
from driftguard.images.logged.values import Scalar

METADATA = "metadata."
PREDICTION = ("predicted", "confidence", "probabilities", "classes")

_VECTOR = pa.list_(pa.float32())
_DETECTION = pa.struct([("box", _VECTOR), ("label", pa.string()), ("confidence", pa.float32())])
_TYPES = {
    "id": pa.string(),
    "predicted": pa.string(),
    "confidence": pa.float32(),
    "probabilities": _VECTOR,
    # A JSON list. In every row, so that joining the scores of two models can never mislabel one.
    "classes": pa.dictionary(pa.int32(), pa.string()),
    "detections": pa.list_(_DETECTION),
    "label": pa.string(),
    "embedding": _VECTOR,
}

Columns = dict[str, pa.Array]


def is_logged(column: str) -> bool:
    return column in _TYPES or column.startswith(METADATA)


def columns_of(records: Sequence[Logged]) -> Columns:
    names = dict.fromkeys(name for record in records for name in record.metadata)
    return (
        typed({"id": [record.id for record in records]})
        | prediction_columns([record.prediction for record in records])
        | detection_column([record.detections for record in records])
        | typed({name: [getattr(r, name) for r in records] for name in ("label", "embedding")})
        | metadata_columns({name: [r.metadata.get(name) for r in records] for name in names})
    )


def prediction_columns(predictions: Sequence[Prediction | None]) -> Columns:
    cells = {name: [each and getattr(each, name) for each in predictions] for name in PREDICTION}
    return typed(cells | {"classes": [names and _as_json(names) for names in cells["classes"]]})


def detection_column(found: Sequence[Sequence[Detection] | None]) -> Columns:
    return typed({"detections": [each and [d._asdict() for d in each] for each in found]})


def metadata_columns(columns: Mapping[str, Sequence[Scalar | None]]) -> Columns:
    return {METADATA + name: _of_one_type(cells) for name, cells in columns.items()}


def typed(columns: Mapping[str, Sequence[Any]]) -> Columns:
    """Without those that no row has."""
    return {
        name: pa.array(cells, _TYPES[name])
        for name, cells in columns.items()
        if any(cell is not None for cell in cells)
    }


def of_common_types(tables: Sequence[pa.Table]) -> list[pa.Table]:
    """A metadata column that holds numbers in one table and text in another becomes text."""
    kinds: dict[str, set[pa.DataType]] = {}
    for field in (field for table in tables for field in table.schema):
        if field.name.startswith(METADATA) and field.type != pa.null():
            kinds.setdefault(field.name, set()).add(field.type)
    joined = list(tables)
    for name in (name for name, types in kinds.items() if len(types) > 1):
        whole = _of_one_type(
            [c for t in tables if name in t.column_names for c in t[name].to_pylist()]
        )
        for at, table in enumerate(joined):
            if name in table.column_names:
                part, whole = whole[: len(table)], whole[len(table) :]
                joined[at] = table.set_column(table.column_names.index(name), name, part)
    return joined


def for_pandas(table: pa.Table, taken: Sequence[str]) -> dict[str, NDArray[Any]]:
    """Metadata goes by its own name, unless that is `taken`."""
    shown = {}
    for column in [*_TYPES, *(name for name in table.column_names if name.startswith(METADATA))]:
        if column in table.column_names and column != "classes":
            short = column.removeprefix(METADATA)
            name = column if short in taken or short in _TYPES else short
            shown[name] = table[column].to_numpy()
    return shown


def vectors(column: pa.ChunkedArray) -> NDArray[np.float32] | None:
    """(rows, width), if every row has a vector of the same width."""
    cells = column.combine_chunks()
    if cells.null_count or len(cells.value_lengths().unique()) != 1:
        return None
    matrix: NDArray[np.float32] = cells.flatten().to_numpy().reshape(len(cells), -1)
    return matrix


def _of_one_type(cells: Sequence[Scalar | None]) -> pa.Array:
    kinds = {type(cell) for cell in cells if cell is not None}
    if len(kinds) <= 1:
        return pa.array(cells)
    exact = kinds == {int, float} and all(cell is None or float(cell) == cell for cell in cells)
    return pa.array(
        [cell if cell is None else float(cell) if exact else str(cell) for cell in cells]
    )


@lru_cache(maxsize=8)
def _as_json(names: tuple[str, ...]) -> str:
    return json.dumps(names)
