"""One valid p-value from several statistics, by redrawing which units form the batch."""

import math
from typing import Final, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from driftguard.features.blocks.registry import BLOCKS
from driftguard.stats import outputs
from driftguard.stats.calibrator import Calibrated
from driftguard.stats.comparison import Comparison, Levers, Side, Subsets
from driftguard.stats.far_tail import weighted_draws
from driftguard.stats.sample import Sample

FIRST_DRAWS = 255
MIN_FULL_DRAWS = 999
DRAWS_BEYOND_ALPHA = 4
# With this many draws as extreme as the batch, more would not change the verdict.
ENOUGH_EXCEEDANCES = 20
# Under this alpha, counting would take too many draws. They stop at a fixed number, and a batch
# that is among the very first of them is placed in the far tail by importance sampling.
MIN_COUNTED_ALPHA = 1e-3
DRAWS_BEFORE_THE_FAR_TAIL = 1023
FAR_TAIL_RANK, PROMISING_P_VALUE = 8, 0.003  # the latter is of one test
# Of the tests of single columns, and of lengths. The latter's surprises run higher.
MOST_IN_THE_FAR_TAIL = (3, 2)
ROWS_AT_ONCE = 1024
SEED = 0
# Against each other test. This one stands for every fault at once.
FAULT_WEIGHT = 4.0
PREDICTIONS_WEIGHT = 4.0  # and this one for every class

_FAR_TAIL = FAR_TAIL_RANK / (DRAWS_BEFORE_THE_FAR_TAIL + 1)
_TAIL_SHARES = np.r_[1, 0.75, 0.5, 0.25, np.geomspace(1e-1, 1e-6, 11)]
_QUARTILE = 3
MIN_DRAWS_BEYOND_A_KNOT = 8

Floats = NDArray[np.float64]


class Statistics(Protocol):
    population: int
    observed: Subsets

    def statistics(self, subsets: Subsets) -> Floats:
        """From subsets (draws, size) of the population to (draws, tests)."""

    def levers(self, test: int) -> Levers: ...


class PermutationCalibrator:
    """Healthy batches vary as random draws from the reference do. Exact for independent units."""

    name: Final = "permutation"
    assumes_independence = True

    def __init__(self, held_out: Side) -> None:
        self._held_out_units = len(held_out.unit_starts)

    def tests(self, comparison: Comparison) -> list[str]:
        return comparison.names

    def smallest_p_value(self, units: int) -> float:
        """The chance of drawing the batch or its mirror image, doubled for the draws' own error."""
        smaller = min(units, self._held_out_units, 50)
        return 4 / math.comb(units + self._held_out_units, smaller)

    def calibrate(
        self, batch: Sample, comparison: Comparison, alpha: float, deciding: NDArray[np.bool_]
    ) -> Calibrated:
        # Drawn by the images themselves, so that no one run of luck repeats in every window.
        seed = int(batch.digests.astype(np.uint64).sum())
        return permutation_test(comparison, alpha, weights_of(comparison.names) * deciding, seed)


def weights_of(tests: list[str]) -> Floats:
    dominant = np.isin(tests, [block.column for block in BLOCKS if block.dominant])
    weights = np.where(np.isin(tests, "fault"), FAULT_WEIGHT, 1.0)
    weights[np.isin(tests, outputs.TEST)] = PREDICTIONS_WEIGHT
    weights[dominant] = weights[~dominant].sum()
    return weights


def permutation_test(
    tests: Statistics, alpha: float, weights: Floats, seed: int = SEED
) -> Calibrated:
    """Combine the tests, each counting as much as its weight. `seed` is for the far tail."""
    if alpha >= MIN_COUNTED_ALPHA:
        most = max(MIN_FULL_DRAWS, math.ceil(DRAWS_BEYOND_ALPHA / alpha))
        return counted(tests, alpha, weights, most)[0]
    near, surprises = counted(tests, alpha, weights, DRAWS_BEFORE_THE_FAR_TAIL)
    if near.p_value > _FAR_TAIL:
        return near
    return _in_the_far_tail(tests, alpha, weights / weights.sum(), near, surprises, seed)


def _in_the_far_tail(
    tests: Statistics, alpha: float, shares: Floats, near: Calibrated, surprises: Floats, seed: int
) -> Calibrated:
    """Bonferroni's bound over the tests. Leaving out the less promising can only raise it.

    Alphas under `_FAR_TAIL` are thus decided by the bound alone, and the others by the count.
    """
    p_value, p_values, thresholds = _FAR_TAIL, near.p_values.copy(), near.thresholds.copy()
    promising = np.flatnonzero((shares > 0) & (near.p_values <= PROMISING_P_VALUE))
    order = np.argsort(-surprises[promising] - np.log(shares[promising]), kind="stable")
    tries = list(MOST_IN_THE_FAR_TAIL)
    for test in promising[order].tolist():
        by_length = tests.levers(test).by_length
        if not tries[by_length]:
            continue
        tries[by_length] -= 1
        own, thresholds[test] = importance_sampled(tests, test, alpha, seed)
        p_values[test] = min(own, PROMISING_P_VALUE)
        p_value = min(p_value, own / float(shares[test]))
        if p_value <= alpha:
            break
    return near._replace(p_value=p_value, p_values=p_values, thresholds=thresholds)


def importance_sampled(
    tests: Statistics, test: int, alpha: float, seed: int
) -> tuple[float, float]:
    """One test's own p-value, and the statistic above which that would pass alpha."""
    rng = np.random.default_rng([seed, test])
    subsets, chances = weighted_draws(tests.levers(test), tests.observed, rng)
    values = tests.statistics(subsets)[:, test]
    falling = np.argsort(-values)
    threshold = values[falling][np.argmax(chances[falling].cumsum() > alpha)]
    return float(chances[_reach_the_first(values)].sum()), float(threshold)


def counted(
    tests: Statistics, alpha: float, weights: Floats, most: int
) -> tuple[Calibrated, Floats]:
    """By the batch's rank among at most so many fair draws; also each test's surprise.

    The observed subset is one row among the draws, and everything below treats the rows alike.
    So its rank is uniform under the null, whatever the tests and however they depend on each other.
    Stopping early only ever returns a p-value larger than any later round would stop at.
    """
    rng = np.random.default_rng(SEED)
    rows = tests.statistics(tests.observed[None])
    size, population = len(tests.observed), tests.population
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
            calibrated = Calibrated(
                float(exceedances / len(rows)),
                float(combined[0]),
                rows[0],
                np.array([tail.threshold(alpha) for tail in tails]),
                _at_least_the_first(rows) / len(rows),
            )
            return calibrated, surprises[0]
        draws = min(most, 4 * draws + 3)


def _at_least_the_first(values: Floats) -> NDArray[np.intp]:
    count: NDArray[np.intp] = _reach_the_first(values).sum(axis=0)
    return count


def _reach_the_first(values: Floats) -> NDArray[np.bool_]:
    # Rounding must not break a tie in the batch's favour.
    return np.asarray(values >= values[0] - 1e-5 * np.abs(values[0]) - 1e-9)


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
