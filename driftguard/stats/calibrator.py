"""What turns a batch's statistics into a p-value: a model of how healthy batches vary."""

from typing import Literal, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from driftguard.stats.comparison import Comparison
from driftguard.stats.sample import Sample

Floats = NDArray[np.float64]


class Calibrated(NamedTuple):
    p_value: float  # of the deciding tests together
    score: float
    statistics: Floats  # (tests,), as are the next two
    thresholds: Floats
    p_values: Floats
    unusual_share: float = 1.0  # of the shift: what healthy batches do not show too


class Calibrator(Protocol):
    @property
    def name(self) -> Literal["permutation", "time_order"]: ...

    @property
    def assumes_independence(self) -> bool:
        """Whether it takes a batch's units for independent draws."""

    def tests(self, comparison: Comparison) -> list[str]:
        """The names of those that it runs, "kl" first."""

    def smallest_p_value(self, units: int) -> float:
        """That so many units can reach, however unlike the reference they are."""

    def calibrate(
        self, batch: Sample, comparison: Comparison, alpha: float, deciding: NDArray[np.bool_]
    ) -> Calibrated:
        """`deciding` marks those of `tests` that count."""
