"""The causes of a drift, likeliest first."""

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis import detail, light, rearranged
from driftguard.diagnosis.cause import Cause
from driftguard.diagnosis.content import content, unexplained
from driftguard.diagnosis.dead_feed import Blanks, Repeats
from driftguard.diagnosis.lookalikes import find_lookalikes
from driftguard.diagnosis.obstruction import obstruction
from driftguard.diagnosis.shift import Finding, Shift
from driftguard.diagnosis.traits import Traits
from driftguard.stats.sample import Rows, Sample

# Roots before their side effects: each rule is told what those before it found.
RULES = (
    detail.resized,
    rearranged.orientation,
    rearranged.channel_order,
    obstruction,
    detail.enlarged,
    detail.compression,
    detail.blur,
    detail.noise,
    light.exposure,
    light.color_cast,
    light.saturation,
)
# A finding this much weaker than the strongest is taken for a side effect of it.
SIDE_EFFECT = 0.4
# More faults at once are less likely than another subject.
MAX_FAULTS = 2
MIN_LIVE_IMAGES = 3
MAX_BLANK_BY_EXPOSURE = 0.2
# A consecutive window is worth no more independent images than this.
WINDOW_WORTH = 20
# More images cost time and change nothing.
MAX_REFERENCE_IMAGES = 1_000
MAX_BATCH_IMAGES = 500


class Explainer:
    BLOCKS = frozenset({"tone", "detail", "layout"})

    def __init__(self, reference: Sample) -> None:
        # By digest, since every so-manyth image could be always the same one of two views.
        sample = reference[np.argsort(reference.digests)[:MAX_REFERENCE_IMAGES]]
        self._reference = Traits.of(sample)
        self._blanks = Blanks(self._reference)
        self._repeats = Repeats(self._reference, reference.digests)

    def explain(
        self, batch: Sample, novelty_p_values: NDArray[np.float64], by_time: bool
    ) -> tuple[Cause, ...]:
        """At least one cause of a batch that has drifted."""
        traits = Traits.of(batch)
        blank = self._blanks.find(traits)
        is_blank = blank.images if blank else np.zeros(len(batch), bool)
        frozen = self._repeats.find(traits, batch.digests, is_blank)
        dead = sorted(filter(None, (blank, frozen)), key=lambda found: -found.images.sum())
        live = np.flatnonzero(~(is_blank | frozen.images if frozen else is_blank))
        if dead and len(live) < MIN_LIVE_IMAGES:
            return tuple(found.cause for found in dead)

        shift = self._shift(batch, traits, live, by_time)
        faults = _faults(shift)
        if not dead and not faults:
            # A new size is a fact, whatever else has changed.
            size = detail.resized(shift, set())
            return (content(shift, novelty_p_values), *([size.cause] if size else []))
        causes = tuple(fault.cause for fault in faults)
        dead_share = 1 - len(live) / len(batch)
        if not faults or len(faults[0].images.now) / shift.batch_size < dead_share:
            return (*(found.cause for found in dead), *causes)
        # Too much or too little light leaves the dullest few images blank.
        if faults[0].kind in light.EXPOSURE and is_blank.mean() < MAX_BLANK_BY_EXPOSURE:
            dead = [frozen] if frozen else []
        return (*causes, *(found.cause for found in dead))

    def _shift(self, batch: Sample, traits: Traits, live: Rows, by_time: bool) -> Shift:
        rows = live[np.argsort(batch.digests[live])[:MAX_BATCH_IMAGES]]
        now = traits.take(rows)
        units = len(rows) if batch.groups is None else len(np.unique(batch.groups[rows]))
        return Shift(
            self._reference,
            now,
            batch_size=round(len(batch) * len(rows) / len(live)),
            independence=(min(len(rows), WINDOW_WORTH) if by_time else units) / len(rows),
            lookalikes=find_lookalikes(self._reference, now) if by_time else None,
        )


def _faults(shift: Shift) -> list[Finding]:
    """The most severe first, one of each kind; none unless they account for the shift."""
    findings: list[Finding] = []
    for rule in RULES:
        found = {finding.kind for finding in findings}
        if (finding := rule(shift, found)) and finding.kind not in found:
            findings.append(finding)
    if not findings:
        return []
    findings.sort(key=lambda finding: -finding.severity)
    least = SIDE_EFFECT * min(2, findings[0].severity)
    faults = [finding for finding in findings if finding.severity >= least]
    return faults if len(faults) <= MAX_FAULTS and unexplained(faults) < 1 else []
