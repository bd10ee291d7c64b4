"""Names, numbers and metadata, in the forms that programs and tables give them."""

import math
import re
import statistics
from collections.abc import Callable, Iterable, Mapping
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard.errors import DriftguardError
from driftguard.images.arrays import is_array, to_numpy

MAX_TEXT = 1_000
MAX_METADATA_COLUMNS = 100

Floats = NDArray[np.float32]
# From how many values there are, and what they are called, to those of the scored images.
RowsAmong = Callable[[int, str], NDArray[np.intp]]
Scalar = str | int | float | bool


def scalar(value: Any) -> Scalar | None:
    """None for every spelling of a missing value."""
    if is_array(value):
        array = to_numpy(value)
        if array.size == 1:
            value = str(array) if array.dtype in ("M8[ns]", "m8[ns]") else array.item()
    if value is None or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(value, float):
        return float(value) if math.isfinite(value) else None
    if type(value) in (bool, int) and abs(value) < 2**63:
        return bool(value) if isinstance(value, bool) else int(value)
    text = (value.isoformat() if isinstance(value, date) else str(value)).strip()
    if len(text) > MAX_TEXT:
        raise DriftguardError(f"{text[:40]!r}… is longer than {MAX_TEXT:,} characters.")
    # Arrow refuses surrogates, and PostgreSQL a NUL.
    storable = text.encode(errors="backslashreplace").decode()
    return storable.replace("\0", "\N{REPLACEMENT CHARACTER}") or None


def name(value: Any) -> str | None:
    """An id or a class as text. One missing cell turns a pandas column of integers into floats."""
    value = scalar(value)
    return None if value is None else re.sub(r"^(-?\d+)\.0$", r"\1", str(value))


def numbers(values: Any, what: str) -> Floats:
    try:
        if hasattr(values, "iloc") or getattr(values, "dtype", None) == np.dtype(object):
            values = np.asarray(values).tolist()  # a column whose cells are vectors
        if isinstance(values, list | tuple) and values and hasattr(values[0], "detach"):
            values = [to_numpy(value) for value in values]
        with np.errstate(over="ignore"):
            return np.array(to_numpy(values) if is_array(values) else values, np.float32)
    except (TypeError, ValueError, OverflowError):
        raise DriftguardError(f"The {what} must be numbers, as many for every image.") from None


def matrix(values: Any, what: str, among: RowsAmong) -> Floats:
    """The scored images' rows, of an array or a column of vectors. A skipped image's may be bad."""
    try:
        whole = numbers(values, what)
    except DriftguardError:
        if isinstance(values, str | bytes | Mapping) or not isinstance(values, Iterable):
            raise
        cells: Any = np.asarray(values) if hasattr(values, "iloc") else values
        return _row_by_row([*cells], what, among)
    return whole[among(len(whole), what)] if whole.ndim == 2 else whole


def _row_by_row(cells: list[Any], what: str, among: RowsAmong) -> Floats:
    rows: dict[int, Floats] = {}
    for at in among(len(cells), what).tolist():
        if not isinstance(cells[at], Iterable) and scalar(cells[at]) is None:
            raise DriftguardError(f"The {what} of row {at} are missing.")
        try:
            rows[at] = vector(cells[at], what)
        except DriftguardError:
            raise DriftguardError(f"The {what} of row {at} are not a vector of numbers.") from None
    usual = statistics.mode(map(len, rows.values())) if rows else 1
    for at, row in rows.items():
        if len(row) != usual:
            raise DriftguardError(
                f"The {what} of row {at} have {len(row):,} values, and most rows have {usual:,}. "
                "Give as many for every image."
            )
    return np.array([*rows.values()], np.float32).reshape(len(rows), usual)


def vector(values: Any, what: str) -> Floats:
    """Of one image. A model's batch of one will do."""
    array = numbers(values, what)
    if not array.size or array.size != max(array.shape, default=0):
        raise DriftguardError(f"The {what} of one image must be a vector, not {array.shape}.")
    return array.ravel()


def embedding(values: Any) -> Floats:
    array = vector(values, "embedding")
    if not np.isfinite(array).all():
        raise DriftguardError("The embedding holds NaN or infinity.")
    return array


def confidences(values: Any) -> Floats:
    array = numbers(values, "confidences")
    if (wrong := ~((array >= 0) & (array <= 1.001))).any():
        raise DriftguardError(f"A confidence runs from 0 to 1, and one is {array[wrong][0]:g}.")
    return array.clip(max=1)


def metadata(values: Any) -> dict[str, Scalar | None]:
    if not isinstance(values, Mapping):
        raise DriftguardError(f"metadata must be a dict, not a {type(values).__name__}.")
    require_few_columns(len(values))
    return {str(scalar(column)): scalar(value) for column, value in values.items()}


def require_few_columns(count: int) -> None:
    if count > MAX_METADATA_COLUMNS:
        raise DriftguardError(f"Metadata has at most {MAX_METADATA_COLUMNS} columns, not {count}.")
