"""A model's outputs as one more thing to test: a few measures, and a share for each class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftguard.stats.normal_scores import NormalScores

TEST = "predictions"
TOLERANCE = 0.05  # of a measure; each is a logarithm
SHARE_SD = 0.3  # that of a class which one image in ten has

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Outputs:
    """NaN wherever an image has no such output."""

    measures: Floats  # (images, measures), such as confidence
    shares: Floats  # (images, classes)

    def __getitem__(self, rows: NDArray[np.intp]) -> "Outputs":
        return Outputs(self.measures[rows], self.shares[rows])


class OutputSpace:
    """Columns that are about standard in the fitted images. A missing output is a usual one."""

    def __init__(self, fitted: Outputs) -> None:
        self._normal = [
            NormalScores.fit(_known(column[:, None]), np.array([TOLERANCE]))
            for column in fitted.measures.T
        ]
        self._centre = _known(fitted.shares).mean(axis=0)

    def project(self, outputs: Outputs) -> Floats:
        columns = zip(self._normal, outputs.measures.T, strict=True)
        measures = [normal(column[:, None]) for normal, column in columns]
        return np.nan_to_num(np.hstack([*measures, (outputs.shares - self._centre) / SHARE_SD]))


def _known(values: Floats) -> Floats:
    known = values[~np.isnan(values[:, 0])]
    return known if len(known) > 2 else np.zeros((3, values.shape[1]), np.float32)
