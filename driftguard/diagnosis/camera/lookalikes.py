"""Each frame beside the healthy ones that show the same view in the most similar light."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from driftguard.diagnosis.camera.frames import BRIGHTNESS, Frames, less_median, pooled
from driftguard.diagnosis.traits import Floats, Rows, flat

LOOKALIKES = 5
MOST_KNOWN = 150  # frames of a reference or a past; more cost time and change little
# trait: (its weight beside the outline's, a gap beyond which none is nearer than another)
_LIGHT = {
    "brightness": (0.1, 0.7),
    "coarse_contrast": (0.05, 0.7),
    "red_tint": (0.2, 0.3),
    "blue_tint": (0.2, 0.3),
}
# A cell's edges weigh this much before their loss or arrival counts for half.
FAINT_EDGES = 0.02


@dataclass(frozen=True)
class Healthy:
    """The frames that a window is compared with, and how they vary."""

    frames: Frames

    @cached_property
    def mean(self) -> Frames:
        return self.frames.averaged(np.arange(len(self.frames))[None])

    @cached_property
    def trait_range(self) -> Floats:
        return np.asarray(np.quantile(self.frames.traits, [0.02, 0.98], axis=0), np.float32)

    @cached_property
    def trait_spread(self) -> Floats:
        return np.asarray(self.frames.traits.std(axis=0))

    @cached_property
    def pattern_range(self) -> Floats:
        """(3, maps, 12, 12): a low, the middle and a high value of each cell."""
        ordered = np.sort(self.frames.patterns, axis=0)
        return np.asarray(ordered[(np.array([0.08, 0.5, 0.92]) * len(ordered)).astype(int)])

    @cached_property
    def pattern_spread(self) -> Floats:
        return np.asarray(self.frames.patterns.std(axis=0))

    @cached_property
    def steadiness(self) -> float:
        """How alike the frames' edges are, from 0 to 1."""
        return float(np.median(self.frames.outline @ self.mean.outline[0]))


@dataclass(frozen=True)
class Pairs:
    now: Frames
    healthy: Healthy

    @cached_property
    def likeness(self) -> Floats:
        """(now, healthy), by their edges alone."""
        return self.now.outline @ self.healthy.frames.outline.T

    @cached_property
    def lookalikes(self) -> Rows:
        distances = -self.likeness
        for name, (weight, limit) in _LIGHT.items():
            gaps = self.now.trait(name)[:, None] - self.healthy.frames.trait(name)
            distances += weight * np.abs(gaps).clip(max=limit)
        return np.argsort(distances, axis=1, kind="stable")[:, :LOOKALIKES]

    @cached_property
    def usual(self) -> Frames:
        """For each frame, what it would look like without a fault."""
        return self.healthy.frames.averaged(self.lookalikes)

    @cached_property
    def changes(self) -> Floats:
        """(frames, 9, 12, 12): of each map, and then the shade, the edges lost and those added.

        The shade is the change of brightness that no tone curve makes.
        """
        now, usual = self.now.edges, self.usual.edges
        shared = pooled((now * usual.conj()).real)
        lost, added = (
            ((own - shared) / (own + FAINT_EDGES)).clip(-0.5, 1.5)
            for own in (pooled(np.abs(usual) ** 2), pooled(np.abs(now) ** 2))
        )
        derived = np.stack([self._tone_curve[1], lost, added], axis=1)
        return np.concatenate([self.now.maps - self.usual.maps, derived], axis=1)

    @property
    def tone_slope(self) -> Floats:
        """Of the change in log brightness against the usual: 0 under a change of exposure."""
        return self._tone_curve[0]

    @cached_property
    def _tone_curve(self) -> tuple[Floats, Floats]:
        before = self.usual.maps[:, BRIGHTNESS]
        change = left = flat(less_median(self.now.maps[:, BRIGHTNESS] - before))
        for _ in range(3):  # reweighted, so that a covered part does not bend the line
            weights = 1 / (1 + np.square(left / 0.08))
            weights /= weights.sum(axis=1, keepdims=True)
            x, y = (v - (weights * v).sum(axis=1, keepdims=True) for v in (flat(before), change))
            slope = (weights * x * y).sum(axis=1) / ((weights * x * x).sum(axis=1) + 0.003)
            left = y - slope[:, None] * x
        return slope, left.reshape(before.shape)


def evenly(rows: Rows, most: int = MOST_KNOWN) -> Rows:
    """At steps that vary a little, since every so-manyth frame may be of one hour or product."""
    if len(rows) <= most:
        return rows
    edges = np.linspace(0, len(rows), most + 1).astype(int)
    offsets = (np.arange(most) * 0.618034 % 1 * np.diff(edges)).astype(int)
    return np.asarray(rows[edges[:-1] + offsets])
