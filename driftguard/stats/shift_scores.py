"""How much of a batch's shift each of its units shows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.stats.comparison import Side

Floats = NDArray[np.float32]


class ShiftScores(NamedTuple):
    """In the held-out units' standard deviations, from their mean."""

    held_out: Floats
    batch: Floats


def shift_scores(held_out: Side, batch: Side) -> ShiftScores:
    """Along whichever direction separates the two sides best."""
    standard = (
        ShiftScores(*((side - usual.mean()) / (usual.std() + 1e-6) for side in (usual, shifted)))
        for usual, shifted in _candidates(held_out, batch)
    )
    return max(standard, key=lambda scores: float(scores.batch.mean()))


def _candidates(held_out: Side, batch: Side) -> Iterator[tuple[Floats, Floats]]:
    yield (
        held_out.unit_means(held_out.projection.novelty[:, None])[:, 0],
        batch.unit_means(batch.projection.novelty[:, None])[:, 0],
    )
    for name in sorted(batch.columns.keys() & held_out.columns.keys()):
        centre = held_out.columns[name].mean(axis=0)
        usual, shifted = held_out.columns[name] - centre, batch.columns[name] - centre
        direction = shifted.mean(axis=0)
        # Each unit is left out of the direction that it is measured along.
        yield (
            usual @ direction + np.square(usual).sum(axis=1) / len(usual),
            shifted @ direction - np.square(shifted).sum(axis=1) / len(shifted),
        )
