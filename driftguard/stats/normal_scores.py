"""Putting measures of any scale and shape on one footing, by their rank in the reference."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr, ndtri

KNOTS = 13
# Far enough out that no reference image gets there; near enough that one image cannot rule a mean.
LIMIT = 6.0


@dataclass(frozen=True)
class NormalScores:
    levels: NDArray[np.float32]  # (knots,)
    knots: NDArray[np.float32]  # (knots, measures)

    @classmethod
    def fit(cls, values: NDArray[np.float32], tolerance: NDArray[np.float64]) -> "NormalScores":
        reach = min(3.0, ndtri(1 - 1 / len(values)))
        levels = np.linspace(-reach, reach, KNOTS)
        ranks = (ndtr(levels) * (len(values) - 1)).round().astype(int)
        # Widening by the tolerance keeps a constant measure usable, and a negligible change small.
        knots = np.sort(values.T, axis=1)[:, ranks] + np.outer(tolerance, levels)
        middle = knots[:, [KNOTS // 2]]
        low, high = np.hsplit(middle + (knots[:, [0, -1]] - middle) * LIMIT / reach, 2)
        return cls(
            np.r_[-LIMIT, levels, LIMIT].astype(np.float32),
            np.hstack([low, knots, high]).T.astype(np.float32, order="C"),
        )

    def __call__(self, values: NDArray[np.float32]) -> NDArray[np.float32]:
        """Linear between the knots; `np.interp` would need a call for each measure."""
        segment = np.zeros(values.shape, np.uint8)
        for knot in self.knots[1:-1]:
            segment += values > knot
        at = segment.astype(np.intp) * values.shape[1] + np.arange(values.shape[1])
        slopes = np.diff(self.levels)[:, None] / np.diff(self.knots, axis=0).clip(min=1e-20)
        scores = self.levels[segment] + (values - self.knots.take(at)) * slopes.take(at)
        clipped: NDArray[np.float32] = scores.clip(-LIMIT, LIMIT)
        return clipped
