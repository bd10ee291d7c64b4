"""The causes of a drift, likeliest first."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis import sentences
from driftguard.diagnosis.batch.covers import CoverSearch
from driftguard.diagnosis.batch.imagining import WHOLE_FRAME, Hypothesis, Images
from driftguard.diagnosis.batch.matching import Matcher
from driftguard.diagnosis.batch.rehearsal import ROWS, Rehearsal
from driftguard.diagnosis.cause import Cause
from driftguard.diagnosis.exact import MIN_IMAGES, ExactRules, Fact, concerned
from driftguard.diagnosis.traits import Blocks
from driftguard.stats.fits import Fits
from driftguard.stats.sample import Rows, Sample

# More images cost time and change nothing.
MAX_BATCH_IMAGES = 150
# From here on, the others cannot be told from the mildest of the affected.
WHOLE_BATCH = 0.9
UNUSUAL = 0.05
# Too much or too little light leaves the dullest few images blank.
MAX_BLANK_BY_EXPOSURE = 0.2

# A cause, and the share of the batch that has it.
Finding = tuple[Cause, float]


class Explainer:
    def __init__(self, reference: Sample, fits: Fits | None = None) -> None:
        self._fits = fits or Fits()
        self._exact = ExactRules(reference)
        self._usual = reference.some(ROWS).blocks

    def fit_ahead(self) -> None:
        _ = self._rehearsal, self._rehearsal_of_light, self._covers

    def explain(self, batch: Sample, novelty_p_values: NDArray[np.float64]) -> tuple[Cause, ...]:
        """At least one cause of a batch that has drifted."""
        facts = self._exact.find(batch)
        rest = np.flatnonzero(~concerned(facts, len(batch)))
        faults = self._faults(batch, rest, self._rehearsal) or []
        if not facts and not faults:
            return (self._content(batch, novelty_p_values),)

        first: list[Cause] = []
        findings = [(fact.cause, fact.images.mean()) for fact in facts if _stands(fact, faults)]
        for fact in facts:
            if fact.cause.kind == "resolution":
                more = self._faults(batch, np.flatnonzero(fact.images), self._rehearsal_of_light)
                if more is None:  # a new size is a fact, whatever else has changed
                    first.append(self._content(batch, novelty_p_values))
                faults += more or []
        ordered = [cause for cause, _ in sorted(findings + faults, key=lambda found: -found[1])]
        by_kind = {cause.kind: cause for cause in reversed(ordered)}
        return (*first, *(cause for cause in ordered if by_kind[cause.kind] is cause))

    @cached_property
    def _rehearsal(self) -> Rehearsal:
        return Rehearsal(Images.of(self._usual), WHOLE_FRAME, self._fits.part("faults"))

    @cached_property
    def _rehearsal_of_light(self) -> Rehearsal:
        """For images of another size, whose fine detail cannot be compared."""
        of_light = [h for h in WHOLE_FRAME if h.kind in (*_EXPOSURE, "color") and not h.resaved]
        return Rehearsal(
            Images.of(self._usual), of_light, self._fits.part("light"), fine_detail=False
        )

    @cached_property
    def _covers(self) -> CoverSearch:
        return CoverSearch(Images.of(self._usual).cells, self._fits.part("covers"))

    def _faults(self, batch: Sample, rows: Rows, rehearsal: Rehearsal) -> list[Finding] | None:
        """Among some of a batch's images. None if they changed in a way that no fault makes."""
        if len(rows) < MIN_IMAGES:
            return []
        some = batch[rows].some(MAX_BATCH_IMAGES)
        matches = Matcher(rehearsal, self._covers, Images.of(some.blocks)).faults()
        if matches is None:
            return None
        findings = []
        for match in matches:
            count = max(1, round(match.affected.sum()))
            count = len(some) if count >= WHOLE_BATCH * len(some) else count
            now = some[np.argsort(-match.affected, kind="stable")[:count]].blocks
            share = count / len(some) * len(rows) / len(batch)
            for fault in match.faults:
                message = self._sentence(fault, now, sentences.extent(share))
                findings.append((Cause(fault.kind, message), share))
        return findings

    def _sentence(self, fault: Hypothesis, now: Blocks, extent: str) -> str:
        if fault.cover:
            return sentences.covered(fault.cover.area, self._usual, now, extent)
        if fault.turn:
            return sentences.turned(fault.turn, self._usual, now, extent)
        return sentences.describe(fault.kind, self._usual, now, extent)

    def _content(self, batch: Sample, novelty_p_values: NDArray[np.float64]) -> Cause:
        message = (
            "No camera or pipeline fault explains the shift, so the images probably show something "
            f"else. {np.mean(novelty_p_values <= UNUSUAL):.0%} of them are unusual, against "
            f"{UNUSUAL:.0%} of the reference."
        )
        if words := sentences.differences(self._usual, batch.blocks):
            message += f" On the whole they are {words}."
        return Cause("content", message)


_EXPOSURE = ("darker", "brighter", "contrast")


def _stands(fact: Fact, faults: list[Finding]) -> bool:
    share = fact.images.mean()
    exposed = any(cause.kind in _EXPOSURE and among > share for cause, among in faults)
    return not (fact.cause.kind == "blank" and exposed and share < MAX_BLANK_BY_EXPOSURE)
