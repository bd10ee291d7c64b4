"""How much of the shift in a batch's mean some faults account for."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from driftguard.diagnosis.batch.covers import TOLERANCE
from driftguard.diagnosis.batch.imagining import Images
from driftguard.diagnosis.batch.rehearsal import PATTERN_COEFFICIENTS, Model, Rehearsal
from driftguard.diagnosis.traits import Floats, flat

STANDARD_ERRORS = 3
# Of how much a fault's effect varies among images, this share may be an error common to them all.
DOUBT = 0.3
# A fault's share and strength are estimates, so its move may be scaled by this much.
LEEWAY = (0.6, 1.7)
# Against what the faults account for. Faults hardly move the layout, and another subject does.
MAX_LEFT_IN_LAYOUT = 0.4
MAX_SCATTER = 3


class Part(NamedTuple):
    """In squared standard deviations of single images, summed over the features."""

    explained: float
    left: float  # net of what sampling adds on average
    error: float  # of `left`, by sampling
    doubt: float  # what may be left because the faults' effects are only predicted


class Shift(NamedTuple):
    traits: Part
    layout: Part
    scatter: float  # of the affected images' layouts, in variances of the imagined ones

    @property
    def whole(self) -> Part:
        traits, layout, _ = self
        return Part(
            traits.explained + layout.explained,
            traits.left + layout.left,
            float(np.hypot(traits.error, layout.error)),
            traits.doubt,
        )

    @property
    def is_real(self) -> bool:
        return self.whole.left > STANDARD_ERRORS * self.whole.error

    @property
    def layout_changed(self) -> bool:
        return self.layout.left > STANDARD_ERRORS * self.layout.error

    def leaves_under(self, ratio: float) -> bool:
        explained, left, error, doubt = self.whole
        in_layout = MAX_LEFT_IN_LAYOUT * explained + STANDARD_ERRORS * self.layout.error
        same_subject = self.layout.left < in_layout and self.scatter < MAX_SCATTER
        allowed = ratio * explained + doubt
        if self.layout_changed:  # so no benefit of the doubt
            allowed = min(allowed, explained)
        return same_subject and left < allowed + 2 * error


def shift_left(
    rehearsal: Rehearsal, batch: Images, faults: Sequence[tuple[Model, Floats]]
) -> Shift:
    """`faults` come with each image's chance of having them."""
    models, chances = [model for model, _ in faults], np.array([c for _, c in faults])
    sides = (rehearsal.features(batch), rehearsal.usual.features, *(m.features for m in models))
    # Only the pattern of brightness is imagined under a fault, not the sharpness or the tints.
    layouts = [side.layout[:, :PATTERN_COEFFICIENTS] for side in sides]
    scatter = max(
        # A cover's outline is too rough to say how the pattern varies under it.
        1 if model.covered else _scatter(rehearsal, affected, layouts[0], faulty)
        for (model, affected), faulty in zip(faults, layouts[2:], strict=True)
    )
    if any(model.covered for model in models):  # a cover rescales the whole pattern
        usual = rehearsal.usual.images
        scale = usual.cells.std(axis=0) + TOLERANCE
        layouts = [flat(i.cells / scale) for i in (batch, usual, *(m.images for m in models))]
    traits = _part(rehearsal, chances, *(side.traits for side in sides))
    if all(fault.rearranges for model in models for fault in model.faults):
        traits = traits._replace(doubt=0)
    return Shift(traits, _part(rehearsal, chances, *layouts), scatter)


def _scatter(rehearsal: Rehearsal, affected: Floats, seen: Floats, faulty: Floats) -> float:
    whitening, centre = rehearsal.whitening(faulty), faulty.mean(axis=0)
    now, imagined = (
        np.log1p(np.square((images - centre) @ whitening).sum(axis=1)) for images in (seen, faulty)
    )
    return float(np.exp(np.average(now, weights=affected + 1e-9) - imagined.mean()))


def _part(
    rehearsal: Rehearsal, chances: Floats, seen: Floats, usual: Floats, *faulty: Floats
) -> Part:
    whitening, count, shares = rehearsal.whitening(usual, *faulty), len(seen), chances.mean(axis=1)
    effects = (np.array(faulty) - usual) @ whitening
    moves, rest = effects.mean(axis=1), (seen - usual.mean(axis=0)) @ whitening
    scales = np.linalg.lstsq(moves.T * shares, rest.mean(axis=0))[0]
    moves *= scales.clip(*LEEWAY)[:, None]
    rest = rest - chances.T @ moves
    uncertainty = (usual @ whitening).var(axis=0) / rehearsal.distinct
    # No image meets itself, so the batch's own sampling adds nothing on average.
    left = (np.square(rest.sum(axis=0)).sum() - np.square(rest).sum()) / (count * (count - 1))
    return Part(
        float(np.square(shares @ moves).sum()),
        float(left - uncertainty.sum()),
        float(np.sqrt(2 * np.square(rest.var(axis=0) / count + uncertainty).sum())),
        float(DOUBT * shares**2 @ effects.var(axis=1).sum(axis=1)),
    )
