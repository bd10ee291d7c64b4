"""All that is worked out from a reference's scores, for one set of feature blocks."""

from dataclasses import replace
from functools import cached_property

import numpy as np
import pandas as pd

from driftguard.diagnosis.batch.evidence import FaultEvidence
from driftguard.diagnosis.batch.explainer import Explainer
from driftguard.diagnosis.traits import NEEDED_BLOCKS
from driftguard.features.scores import Scores
from driftguard.reference.naming import Names
from driftguard.stats.comparison import Side
from driftguard.stats.dependence import looks_dependent
from driftguard.stats.fits import Fits
from driftguard.stats.permutation import PermutationCalibrator
from driftguard.stats.sample import Rows, Sample
from driftguard.stats.split import Split
from driftguard.stats.time_order import TimeOrderCalibrator


class Baseline:
    def __init__(self, scores: Scores, sample: Sample, fits: Fits | None = None) -> None:
        self._scores = scores
        # A later release may know more of the reference's blocks, or fewer.
        self.fits = (fits or Fits()).part("+".join(sample.blocks))
        self.sample = sample
        self.split = Split(sample)
        self.permutation = PermutationCalibrator(self.split.held_out)

    @cached_property
    def time_order(self) -> TimeOrderCalibrator:
        return TimeOrderCalibrator(self.sample, self.fits.part("time_order"))

    @cached_property
    def explainer(self) -> Explainer | None:
        has_blocks = self.sample.blocks.keys() >= NEEDED_BLOCKS
        return Explainer(self.sample, self.fits.part("causes")) if has_blocks else None

    @cached_property
    def fault_evidence(self) -> FaultEvidence | None:
        """Rehearsed on the fitted images alone, so that the permutation test stays exact."""
        if not self.sample.blocks.keys() >= NEEDED_BLOCKS:
            return None
        return FaultEvidence(self.split.fitted_images, self.fits.part("evidence"))

    @cached_property
    def held_out_with_evidence(self) -> Side:
        if self.fault_evidence is None:
            return self.split.held_out
        evidence = self.fault_evidence(self.split.held_out_images.blocks)
        return replace(self.split.held_out, evidence=evidence)

    @cached_property
    def images_look_dependent(self) -> bool:
        return self._look_dependent(_firsts(self.sample.digests))

    @cached_property
    def groups_look_dependent(self) -> bool:
        if self.sample.groups is None:
            return self.images_look_dependent
        return self._look_dependent(_firsts(self.sample.groups))

    @cached_property
    def dependent_within_kinds(self) -> bool:
        """Whether neighbours are more alike than their folders or prefixes explain."""
        rows = _firsts(self.sample.digests)
        kinds = pd.factorize(np.array(Names(self._scores.names).kinds))[0]
        return self._look_dependent(rows, kinds[rows])

    def _look_dependent(self, rows: Rows, strata: Rows | None = None) -> bool:
        return looks_dependent(self.split.projector.project(self.sample[rows]), strata)


def _firsts(labels: np.ndarray) -> Rows:
    return np.sort(np.unique(labels, return_index=True)[1])
