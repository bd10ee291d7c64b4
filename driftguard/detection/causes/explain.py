"""The causes of a drift, likeliest first."""

import numpy as np
from numpy.typing import NDArray

from driftguard.detection.result import Cause
from driftguard.detection.sample import Sample

UNUSUAL = 0.05


class Explainer:
    def __init__(self, reference: Sample) -> None:
        self._reference = reference

    def explain(
        self, batch: Sample, novelty_p_values: NDArray[np.float64], by_time: bool
    ) -> tuple[Cause, ...]:
        """At least one cause of a batch that has drifted."""
        share = np.mean(novelty_p_values <= UNUSUAL)
        return (Cause("content", f"{share:.0%} of the images are unusual, against {UNUSUAL:.0%}."),)
