"""A classifier's outputs as plain arrays, with a number for each class."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from driftguard.stats.sample import Rows, Sample

UNLABELLED = -1


@dataclass(frozen=True)
class Classifications:
    """Of the images that have a prediction."""

    images: Sample
    predicted: Rows
    confidence: NDArray[np.float32]
    probabilities: NDArray[np.float32] | None  # (images, classes); None if only the top was logged
    labels: Rows  # UNLABELLED, or a class: perhaps one beyond those that the model knows
