"""A classifier's or a detector's outputs, as the tests take them and as people are told of them."""

import zlib
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftguard.features.table import ScoreTable
from driftguard.impact.classes import Predictions
from driftguard.stats.outputs import Outputs
from driftguard.stats.sample import Rows

MAX_COLUMNS = 1024
LEAST_DOUBT = 0.002  # confidence nearer to 1 than this is all the same

Measure = Literal["confidence", "count", "size"]
Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Observed:
    """NaN wherever an image has no such output."""

    measures: dict[Measure, Floats]  # of each image; for a detector, its boxes' mean
    names: Sequence[str]
    # One entry for each predicted class or box.
    rows: Rows
    classes: Rows

    @classmethod
    def of_classifier(cls, predictions: Predictions, n_images: int) -> "Observed":
        confidence = np.full(n_images, np.nan, np.float32)
        confidence[predictions.rows] = predictions.confidence
        return cls(
            {"confidence": confidence}, predictions.names, predictions.rows, predictions.predicted
        )

    @classmethod
    def of_detector(cls, table: ScoreTable) -> "Observed":
        cells = table.arrow["detections"].combine_chunks()
        count = cells.value_lengths().fill_null(0).to_numpy()
        rows, boxes = np.repeat(np.arange(len(table)), count), cells.flatten()
        corners = boxes.field("box").flatten().to_numpy().reshape(-1, 4).astype(np.float64)
        frame = np.column_stack([table.column("width"), table.column("height")])[rows]
        sides = (corners[:, 2:] - corners[:, :2]) / np.where(are_shares(corners), 1, frame)

        def means(values: NDArray[np.floating]) -> Floats:
            sums = np.bincount(rows, values, len(table))
            return np.where(count, sums / count.clip(min=1), np.nan).astype(np.float32)

        classes, names = pd.factorize(boxes.field("label").to_numpy(zero_copy_only=False))
        measures: dict[Measure, Floats] = {
            "count": np.where(table.filled("detections"), count, np.nan).astype(np.float32),
            "size": means(sides.prod(axis=1)),
            "confidence": means(boxes.field("confidence").to_numpy()),
        }
        return cls(measures, names.tolist(), rows, classes)

    @property
    def known(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.measures.get("count", self.measures["confidence"]))

    def shares(self, columns: Rows, width: int) -> Floats:
        """(images, width): of each image's classes. `columns` gives that of each class."""
        counts = np.zeros((len(self.known), width), np.float32)
        np.add.at(counts, (self.rows, columns[self.classes]), 1)
        with np.errstate(invalid="ignore"):
            return np.asarray(counts / counts.sum(axis=1, keepdims=True))

    def tested(self, n_classes: int) -> Outputs:
        """`n_classes` is 0 where nobody has said which there are.

        A list of those that the reference happens to show would then make every other one look
        new, so each gets a column by its name alone.
        """
        width = min(n_classes, MAX_COLUMNS) or MAX_COLUMNS
        numbers = range(len(self.names)) if n_classes else map(_number_of, self.names)
        columns = np.array([number % width for number in numbers], np.intp)
        logarithms = [_logarithm(name, values) for name, values in self.measures.items()]
        return Outputs(np.column_stack(logarithms), self.shares(columns, width))


def are_shares(corners: NDArray[np.float64]) -> NDArray[np.bool_]:
    """A box may reach a little beyond the frame, and none lies within its first two pixels."""
    return np.asarray(corners.max(axis=1, keepdims=True, initial=0) <= 2)


def _logarithm(measure: Measure, values: Floats) -> Floats:
    if measure == "confidence":
        return np.asarray(-np.log(1 - values + LEAST_DOUBT), np.float32)
    return np.asarray(np.log1p(values) if measure == "count" else np.log(values + 1e-6), np.float32)


def _number_of(name: str) -> int:
    return int(name) if name.isdecimal() else zlib.crc32(name.encode())
