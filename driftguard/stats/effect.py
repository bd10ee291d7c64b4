"""The size of a shift, on one scale: 0 for none, and 1 or more when nothing is left in common."""

import numpy as np
from numpy.typing import NDArray

from driftguard.stats.comparison import Comparison

STANDARD_DEVIATIONS_PER_UNIT = 4.0
# Of images like the reference's, one in its count passes its most novel. Rarely three times that.
CHANCE_ALLOWANCE = 3


def effect_size(
    comparison: Comparison, novelty_p_values: NDArray[np.float64], held_out: int
) -> float:
    """The largest of three shifts: of a whole signature, of one measure, and of a few images.

    A far-off image has moved by about one unit, so their share gives a root mean square shift.
    """
    far_off = np.mean(novelty_p_values < 1.5 / (held_out + 1)) - CHANCE_ALLOWANCE / (held_out + 1)
    return max(
        comparison.largest_distance(),
        comparison.largest_move() / STANDARD_DEVIATIONS_PER_UNIT,
        float(np.sqrt(max(0.0, far_off))),
    )
