"""One valid p-value from several statistics, by redrawing which units form the batch."""

import math
from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from driftguard.features.blocks.registry import BLOCKS
from driftguard.stats import outputs
from driftguard.stats.calibrator import Calibrated
from driftguard.stats.comparison import Comparison, Side, Subsets
from driftguard.stats.sample import Sample

FIRST_DRAWS = 255
MIN_FULL_DRAWS = 999
DRAWS_BEYOND_ALPHA = 4
# With this many draws as extreme as the batch, more would not change the verdict.
ENOUGH_EXCEEDANCES = 20
ROWS_AT_ONCE = 1024
SEED = 0
# Against each other test. This one stands for every fault at once.
FAULT_WEIGHT = 4.0
PREDICTIONS_WEIGHT = 4.0  # and this one for every class

_TAIL_SHARES = np.r_[1, 0.75, 0.5, 0.25, np.geomspace(1e-1, 1e-6, 11)]
_QUARTILE = 3
MIN_DRAWS_BEYOND_A_KNOT = 8

Floats = NDArray[np.float64]


class Statistics(Protocol):
    population: int
    observed: Subsets

    def statistics(self, subsets: Subsets) -> Floats:
        """From subsets (draws, size) of the population to (draws, tests)."""


class PermutationCalibrator:
    """Healthy batches vary as random draws from the reference do. Exact for independent units."""

    name: Final = "permutation"
    assumes_independence = True

    def __init__(self, held_out: Side) -> None:
        self._held_out_units = len(held_out.unit_starts)

    def tests(self, comparison: Comparison) -> list[str]:
        return comparison.names

    def smallest_p_value(self, batch: Side) -> float:
        """The chance of drawing the batch or its mirror image, doubled for the draws' own error."""
        units = len(batch.unit_starts)
        smaller = min(units, self._held_out_units, 50)
        return 4 / math.comb(units + self._held_out_units, smaller)

    def calibrate(
        self, batch: Sample, comparison: Comparison, alpha: float, deciding: NDArray[np.bool_]
    ) -> Calibrated:
        dominant = np.isin(comparison.names, [b.column for b in BLOCKS if b.dominant])
        weights = np.where(np.isin(comparison.names, "fault"), FAULT_WEIGHT, 1.0)
        weights[np.isin(comparison.names, outputs.TEST)] = PREDICTIONS_WEIGHT
        weights[dominant] = weights[~dominant].sum()
        return permutation_test(comparison, alpha, weights * deciding)


def permutation_test(tests: Statistics, alpha: float, weights: Floats) -> Calibrated:
    """Combine the tests, each counting as much as its weight.

    The observed subset is one row among the draws, and everything below treats the rows alike.
    So its rank is uniform under the null, whatever the tests and however they depend on each other.
    Stopping early only ever returns a p-value larger than any later round would stop at.
    """
    rng = np.random.default_rng(SEED)
    rows = tests.statistics(tests.observed[None])
    size, population = len(tests.observed), tests.population
    most = max(MIN_FULL_DRAWS, math.ceil(DRAWS_BEYOND_ALPHA / alpha))
    draws = FIRST_DRAWS
    while True:
        missing = draws + 1 - len(rows)
        counts = [min(ROWS_AT_ONCE, missing - done) for done in range(0, missing, ROWS_AT_ONCE)]
        fresh = (tests.statistics(_subsets(rng, count, size, population)) for count in counts)
        rows = np.vstack([rows, *fresh])
        tails = [_Tail(column) for column in rows.T]
        surprises = np.column_stack([t.surprise(c) for t, c in zip(tails, rows.T, strict=True)])
        combined = logsumexp(surprises, axis=1, b=weights / weights.sum())
        exceedances = _at_least_the_first(combined)
        if exceedances > ENOUGH_EXCEEDANCES or draws == most:
            return Calibrated(
                float(exceedances / len(rows)),
                float(combined[0]),
                rows[0],
                np.array([tail.threshold(alpha) for tail in tails]),
                _at_least_the_first(rows) / len(rows),
            )
        draws = min(most, 4 * draws + 3)


def _at_least_the_first(values: Floats) -> NDArray[np.intp]:
    # Rounding must not break a tie in the batch's favour.
    count: NDArray[np.intp] = (values >= values[0] - 1e-5 * np.abs(values[0]) - 1e-9).sum(axis=0)
    return count


def _subsets(rng: np.random.Generator, count: int, size: int, population: int) -> Subsets:
    if size**2 > 8 * population:
        return np.array([rng.choice(population, size, replace=False) for _ in range(count)])
    # Few repeats are expected, and redrawing them favours no unit.
    subsets = rng.integers(population, size=(count, size))
    while True:
        subsets.sort(axis=1)
        repeated = subsets[:, 1:] == subsets[:, :-1]
        if not repeated.any():
            return subsets
        subsets[:, 1:][repeated] = rng.integers(population, size=repeated.sum())


class _Tail:
    """A statistic's null distribution, continued beyond the draws as an exponential."""

    def __init__(self, draws: Floats) -> None:
        self._draws = draws
        shares = _TAIL_SHARES[_TAIL_SHARES * len(draws) >= MIN_DRAWS_BEYOND_A_KNOT]
        self._surprises = -np.log(shares)
        least_gap = 1e-3 * draws.std() + 1e-9
        self._knots = np.quantile(draws, 1 - shares) + least_gap * self._surprises
        self._scale = np.ptp(self._knots[_QUARTILE:]) / np.ptp(self._surprises[_QUARTILE:])

    def surprise(self, values: Floats) -> Floats:
        """About -log p, and never capped."""
        beyond = (values - self._knots[-1]).clip(min=0) / self._scale
        surprise: Floats = np.interp(values, self._knots, self._surprises) + beyond
        return surprise

    def threshold(self, alpha: float) -> float:
        if alpha * len(self._draws) >= DRAWS_BEYOND_ALPHA:
            return float(np.sort(self._draws)[-1 - int(alpha * len(self._draws))])
        return float(self._knots[-1] + self._scale * (-math.log(alpha) - self._surprises[-1]))
