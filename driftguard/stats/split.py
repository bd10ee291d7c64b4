"""The reference in two parts: one sets the coordinates, the other shows what is usual in them.

Calibrating on the images that were fitted would make every clean batch look unusual.
"""

import numpy as np
from numpy.typing import NDArray

from driftguard.errors import DriftguardError
from driftguard.stats.comparison import Side
from driftguard.stats.projection import Projection, Projector
from driftguard.stats.sample import Sample

MIN_IMAGES = 20
MIN_GROUPS = 10
# Beyond these, more images cost time and add next to nothing.
MAX_FITTED = 2_000
MAX_HELD_OUT = 2_000
MAX_IMAGES_PER_GROUP = 50


class Split:
    def __init__(self, sample: Sample) -> None:
        distinct = sample[np.unique(sample.digests, return_index=True)[1]]
        if len(distinct) < MIN_IMAGES:
            copies = f" ({len(sample)} with their copies)" if len(distinct) < len(sample) else ""
            raise DriftguardError(
                f"A reference needs at least {MIN_IMAGES} different images to show what is "
                f"normal, and a few hundred are better; these are {len(distinct)}{copies}."
            )
        ordered = distinct[distinct.shuffled()]
        starts = ordered.unit_starts()
        if len(starts) < MIN_GROUPS:
            raise DriftguardError(
                f"A reference needs at least {MIN_GROUPS} groups; these images have {len(starts)}."
            )
        ends = np.minimum(np.r_[starts[1:], len(ordered)], starts + MAX_IMAGES_PER_GROUP)
        units = [np.arange(start, end) for start, end in zip(starts, ends, strict=True)]
        half = len(units) // 2
        fitted = ordered[np.concatenate(units[:half][:MAX_FITTED])]
        held_out = ordered[np.concatenate(units[half:][:MAX_HELD_OUT])]

        self.fitted_images, self.held_out_images = fitted, held_out
        self.projector = Projector(fitted)
        self.fitted_nll = fitted.nll
        self.held_out = Side(self.projector.project(held_out), held_out.unit_starts())
        self._sorted_novelty = np.sort(self.held_out.projection.novelty)

    def novelty_p_values(self, projection: Projection) -> NDArray[np.float64]:
        count = len(self._sorted_novelty)
        as_novel = count - np.searchsorted(self._sorted_novelty, projection.novelty)
        return (1 + as_novel) / (1 + count)
