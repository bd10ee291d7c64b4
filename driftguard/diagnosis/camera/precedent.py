"""Of the frames that were added to a reference, the stretch that a window is most like.

An accepted window may be a hundredth of its reference, and is lost in a sample of the whole.
"""

import numpy as np
from scipy.spatial.distance import cdist

from driftguard.diagnosis.camera.lookalikes import evenly
from driftguard.diagnosis.traits import Blocks, Floats, flat, layout_maps, pattern, traits_of
from driftguard.stats.sample import Rows, Sample

MOST_FRAMES = 48
LEAST_SPREAD = 0.05


class Precedents:
    def __init__(self, reference: Sample, added: Rows) -> None:
        self._added = reference[added]
        looks = _looks(reference.blocks)
        self._scale = looks.std(axis=0) + LEAST_SPREAD
        self._looks = looks[added] / self._scale

    def nearest(self, window: Sample) -> Sample:
        looks = _looks(window[evenly(np.arange(len(window)), 8)].blocks) / self._scale
        distances = cdist(self._looks, looks).min(axis=1)
        length = min(len(window), len(distances), MOST_FRAMES)
        first = int(np.convolve(distances, np.ones(length), "valid").argmin())
        return self._added[np.arange(first, first + length)]


def _looks(blocks: Blocks) -> Floats:
    return np.hstack([traits_of(blocks), flat(pattern(layout_maps(blocks)[:, 0, 1::2, 1::2]))])
