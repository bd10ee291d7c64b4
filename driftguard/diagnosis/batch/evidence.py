"""How much each image looks like each rehearsed fault, for the two-sample test "fault"."""

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis.batch.covers import BOXES, CoverSearch
from driftguard.diagnosis.batch.imagining import WHOLE_FRAME, Images
from driftguard.diagnosis.batch.rehearsal import ROWS, Rehearsal
from driftguard.diagnosis.traits import Blocks
from driftguard.stats.fits import Fits
from driftguard.stats.sample import Sample

# The test is at its best where this share of a batch has the fault, and good at any other.
SHARE = 0.3
# So that no one image rules a mean.
MAX_EVIDENCE = 4

# Fewer than name a cause: each is a column of every permutation.
_SPECIMENS = [fault for fault in WHOLE_FRAME if not fault.resaved]
_SQUARES = BOXES[[box.sum() == 9 for box in BOXES]]


class FaultEvidence:
    def __init__(self, fitted: Sample, fits: Fits) -> None:
        """`fitted` must share no image with those that a batch is permuted with."""
        images = Images.of(fitted.some(ROWS).blocks)
        self._rehearsal = Rehearsal(images, _SPECIMENS, fits.part("faults"))
        self._covers = CoverSearch(images.cells, fits.part("covers"), _SQUARES)

    def __call__(self, blocks: Blocks) -> NDArray[np.float32]:
        """(images, faults): the log likelihood that each image adds to a partly faulty batch."""
        images = Images.of(blocks)
        logs, usual = self._rehearsal.logs(self._rehearsal.features(images))
        ratios = np.hstack([logs - usual[:, None], self._covers.log_ratios(images.cells)])
        evidence = np.log1p(SHARE * np.expm1(ratios.clip(max=2 * MAX_EVIDENCE)))
        return np.asarray(evidence.clip(max=MAX_EVIDENCE), np.float32)
