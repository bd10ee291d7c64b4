"""Whether images that follow each other are more alike than images picked at random."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from driftguard.stats.projection import Projection
from driftguard.stats.sample import Rows

MIN_IMAGES = 16
# In standard errors, and generous: the statistic is skewed, and is tried at several scales.
EVIDENCE = 5.0


def looks_dependent(projection: Projection, strata: Rows | None = None) -> bool:
    """With `strata`, a number for each image, only likeness beyond its stratum's counts."""
    count = len(projection)
    if count < MIN_IMAGES:
        return False
    run_lengths = {2, min(8, count // 4), max(2, count // 10)}
    blocks = projection.blocks.values()
    return any(_likeness(block.normal, run_lengths, strata) > EVIDENCE for block in blocks)


def _likeness(normal: NDArray[np.float32], run_lengths: set[int], strata: Rows | None) -> float:
    """The largest excess of similarity within runs, in standard errors."""
    centred = _centred(normal, strata)
    lengths = np.linalg.norm(centred, axis=1, keepdims=True)
    directions = _centred(centred / (lengths + 1e-6), strata)
    count, squares = len(directions), np.square(directions).sum(axis=1, dtype=np.float64)
    all_pairs = count * (count - 1)
    usual = -squares.sum() / all_pairs
    all_squares = np.square(directions.T @ directions).sum(dtype=np.float64)
    sd = np.sqrt(max(1e-6, (all_squares - np.square(squares).sum()) / all_pairs - usual**2))

    def excess(length: int) -> float:
        used = count - count % length
        sums = directions[:used].reshape(-1, length, directions.shape[1]).sum(axis=1)
        pairs = used * (length - 1)
        within = (np.square(sums).sum(dtype=np.float64) - squares[:used].sum()) / pairs
        return float((within - usual) / sd * np.sqrt(pairs / 2))

    return max(map(excess, run_lengths))


def _centred(values: NDArray[np.float32], strata: Rows | None) -> NDArray[np.float32]:
    if strata is None:
        return np.asarray(values - values.mean(axis=0))
    return np.asarray(values - pd.DataFrame(values).groupby(strata).transform("mean").to_numpy())
