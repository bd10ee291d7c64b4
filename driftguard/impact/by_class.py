"""Comparing an image with those of its predicted class, so that the mix of classes has no say."""

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Floats
from driftguard.features.blocks.registry import block_of
from driftguard.stats.normal_scores import NormalScores
from driftguard.stats.sample import Rows, Sample

POOLED_IMAGES = 5  # a class leans on all classes as if they were this many more of its own
LOW_RANKS = 0.35
USUAL_LOWNESS = LOW_RANKS / 2
LOWNESS_VARIANCE = LOW_RANKS / 3 - USUAL_LOWNESS**2
QUALITY_BLOCKS = ("tone", "detail")
LARGEST_BY_CHANCE = 2.2  # among those blocks' measures, in standard errors


class Lowness:
    """1 for the lowest score of a class, falling to 0 at the share `LOW_RANKS` of the class."""

    def __init__(self, scores: Floats, classes: Rows) -> None:
        self._sorted = np.sort(scores)
        self._keys = np.sort(self._key(self._rank(scores), classes))
        self.usual = self(scores, classes)

    def __call__(self, scores: Floats, classes: Rows) -> float:
        """The mean over the images."""
        overall = self._rank(scores)
        first, last = (np.searchsorted(self._keys, classes + step) for step in (0, 1))
        within = _midrank(self._keys, self._key(overall, classes)) - first
        ranks = (within + POOLED_IMAGES * overall) / (last - first + 1 + POOLED_IMAGES)
        return float((1 - ranks / LOW_RANKS).clip(min=0).mean())

    def proportion(self, lowness: float) -> float:
        """The share of images below all in the reference that would give this mean."""
        return (lowness - self.usual) / (1 - self.usual)

    def _rank(self, scores: Floats) -> NDArray[np.float64]:
        return _midrank(self._sorted, scores) / (len(self._sorted) + 1)

    @staticmethod
    def _key(ranks: NDArray[np.float64], classes: Rows) -> NDArray[np.float64]:
        """One sorted array of these holds every class's ranks."""
        return np.asarray(classes + ranks)


class Quality:
    """Exposure, sharpness, noise and compression: a fault moves them, and a new class hardly."""

    def __init__(self, reference: Sample, classes: Rows, class_count: int) -> None:
        self._count = len(reference)
        self._blocks: dict[str, tuple[NormalScores, NDArray[np.float64]]] = {}
        for name, values in reference.only(QUALITY_BLOCKS).blocks.items():
            normal = NormalScores.fit(values, block_of(name).tolerances(values))
            self._blocks[name] = normal, class_means(normal(values), classes, class_count)

    def shift(self, batch: Sample, classes: Rows) -> float:
        """Of the measure that moved most, in standard deviations beyond chance."""
        moves = [
            np.abs((normal(batch.blocks[name]) - means[classes]).mean(axis=0)).max()
            for name, (normal, means) in self._blocks.items()
        ]
        chance = LARGEST_BY_CHANCE * np.sqrt(1 / len(batch) + 1 / self._count)
        return float(max(0.0, max(moves, default=0.0) - chance))


def class_means(
    values: Floats, classes: Rows, class_count: int, pooled: float = POOLED_IMAGES
) -> NDArray[np.float64]:
    """(classes, measures), from (images, measures)."""
    sums = np.tile(pooled * values.mean(axis=0, dtype=np.float64), (class_count, 1))
    np.add.at(sums, classes, values)
    return np.asarray(sums / (np.bincount(classes, minlength=class_count)[:, None] + pooled))


def _midrank(ordered: NDArray[np.floating], values: NDArray[np.floating]) -> NDArray[np.float64]:
    below, not_above = np.searchsorted(ordered, values), np.searchsorted(ordered, values, "right")
    return np.asarray((below + not_above + 1) / 2)
