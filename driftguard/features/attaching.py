"""Whole columns of predictions, detections and metadata, as `Scores` takes them from Python."""

from collections.abc import Iterable, Mapping, Sized
from typing import Any

import numpy as np

from driftguard.errors import DriftguardError
from driftguard.features import logged
from driftguard.images.logged import values
from driftguard.images.logged.detections import detections_of
from driftguard.images.logged.predictions import (
    Classes,
    class_name,
    from_matrix,
    from_top,
    outputs_in,
)
from driftguard.images.logged.record import require_one_form
from driftguard.images.logged.values import Floats, RowsAmong


def predictions(
    among: RowsAmong,
    probabilities: Any,
    logits: Any,
    predicted: Any,
    confidence: Any,
    labels: Any,
    classes: Any,
) -> logged.Columns:
    require_one_form(probabilities, logits, predicted, confidence)
    whole = logits if probabilities is None else probabilities
    if whole is None and predicted is None:
        raise DriftguardError("Give probabilities, logits, or predicted with confidence.")
    if classes is None and hasattr(whole, "itertuples"):
        headers, classes = outputs_in(list(whole.columns))
        whole = whole[headers]
    named = Classes.of(classes)
    if whole is not None:
        matrix = values.matrix(whole, "predictions", among)
        made = from_matrix(matrix, named, logits=probabilities is None)
    else:
        sure = values.confidences(_cells(confidence, among, "confidences"))
        if sure.size != len(sure):
            raise DriftguardError(f"Give one confidence an image, not {sure.shape}.")
        tops = zip(
            _cells(predicted, among, "predicted classes"), sure.ravel().tolist(), strict=True
        )
        made = [from_top(top, each, named) for top, each in tops]
    columns = logged.prediction_columns(made)
    if labels is None:
        return columns
    count = made[0].n_classes if made else None
    names = [class_name(each, named, count, "label") for each in _cells(labels, among, "labels")]
    return columns | logged.typed({"label": names})


def embeddings(among: RowsAmong, given: Any) -> Floats:
    if hasattr(given, "itertuples") and given.shape[1] == 1 and given.dtypes.iloc[0] == "object":
        given = given.iloc[:, 0]  # frame[["embedding"]]
    matrix = values.matrix(given, "embeddings", among)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise DriftguardError(f"Embeddings must be (images, features), not {matrix.shape}.")
    if (broken := ~np.isfinite(matrix).all(axis=1)).any():
        count = len(given) if isinstance(given, Sized) else len(matrix)
        row = among(count, "embeddings")[broken.argmax()]
        raise DriftguardError(f"The embeddings hold NaN or infinity, first in row {row}.")
    return matrix


def detections(among: RowsAmong, found: Any, classes: Any) -> logged.Columns:
    named = Classes.of(classes)
    checked = []
    for row, each in enumerate(_cells(found, among, "sets of detections")):
        try:
            checked.append(None if each is None else detections_of(each, named))
        except DriftguardError as error:
            raise DriftguardError(f"Image {row}: {error}") from None
    return logged.detection_column(checked)


def metadata(among: RowsAmong, columns: Any) -> logged.Columns:
    if not (isinstance(columns, Mapping) or hasattr(columns, "itertuples")):
        raise DriftguardError(
            f"Metadata must be a data frame or a dict of columns, not a {type(columns).__name__}."
        )
    values.require_few_columns(len(columns.keys()))
    return logged.metadata_columns(
        {
            str(values.scalar(name)): [
                values.scalar(cell) for cell in _cells(cells, among, f"values of {name!r}")
            ]
            for name, cells in columns.items()
        }
    )


def _cells(column: Any, among: RowsAmong, what: str) -> list[Any]:
    single = isinstance(column, str | bytes | Mapping) or getattr(column, "ndim", 1) == 0
    if single or not isinstance(column, Iterable):
        raise DriftguardError(f"The {what} must be a list or an array, with one for each image.")
    column = np.asarray(column) if hasattr(column, "itertuples") else column
    cells = column.tolist() if hasattr(column, "detach") else list(column)
    return [cells[row] for row in among(len(cells), what)]
