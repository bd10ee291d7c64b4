"""What each specimen fault does to an image's traits, as a shipped network predicts it."""

import numpy as np
from numpy.typing import ArrayLike

from driftguard.diagnosis.faults.specimens import SPECIMENS
from driftguard.diagnosis.network import shipped
from driftguard.diagnosis.traits import AT, SIZES, Floats

NETWORK = "fault-effects-1"
# The network saw none larger, and traits are taken from native pixels, so little changes beyond.
LARGEST_SIDE = 288
LEAST_ERROR = 0.004


def effects(traits: Floats, specimens: ArrayLike, resaved: ArrayLike) -> tuple[Floats, Floats]:
    """The change in each trait, and how far off that typically is for one image.

    specimens: For each image or for all, a row of SPECIMENS.
    resaved: Likewise, whether the fault comes before the source's own JPEG encoder.
    """
    change, log_error = np.hsplit(shipped(NETWORK)(inputs(traits, specimens, resaved)), 2)
    return change, np.exp(log_error.clip(max=0)) + np.float32(LEAST_ERROR)


def inputs(traits: Floats, specimens: ArrayLike, resaved: ArrayLike) -> Floats:
    count, width = traits.shape
    table = np.zeros((count, width + len(SPECIMENS) + 1), np.float32)
    table[:, :width], table[:, -1] = traits, resaved
    table[np.arange(count), width + np.asarray(specimens)] = 1
    sizes = [AT[name] for name in SIZES]
    table[:, sizes] = table[:, sizes].clip(max=np.log(LARGEST_SIDE))
    return table
