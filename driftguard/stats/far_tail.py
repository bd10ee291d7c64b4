"""One test's permutation p-value where it is far too small to count: importance sampling.

Draws are tilted towards the statistic's tail, and weighted by how much rarer they are in a fair
draw. The tilts are chosen without knowing which units are the batch, and the batch counts as one
more weighted draw. That makes the p-value valid however well or badly the tilts fit (Harrison,
Biometrika 2012). Tilts that fit badly only cost power.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from driftguard.stats.comparison import Floats, Levers, Subsets
from driftguard.stats.tilted_draws import Tilts

DRAWS = 511
# How far a tilt moves its column's sum, in standard errors, were the column normal.
STRENGTHS = (1.5, 3.0, 4.7, 7.0)
MAX_COLUMNS = 256
# Surprises are about -ln p. Each band between these gets as many draws, but for the first.
BANDS, FIRST_BANDS_SHARE = (4, 9, 15, 24), 0.25
# A tilt that needs this much more surprise than another to go as far is drawn 1 / e as often.
WASTED_SURPRISE = 1.5
# For a length, which can grow in any direction:
RANDOM_DIRECTIONS_SHARE = 0.75
RANDOM_DIRECTIONS_SURPRISE = 14.0
PRINCIPAL_AXES = 8

Doubles = NDArray[np.float64]


class WeightedDraws(NamedTuple):
    """The batch is the first."""

    subsets: Subsets
    weights: Doubles  # those of any set of draws add up to its chance


def weighted_draws(levers: Levers, observed: Subsets, rng: np.random.Generator) -> WeightedDraws:
    sampler = _along_any_direction if levers.by_length else _along_columns
    subsets, log_ratios = sampler(levers.columns, observed, rng)
    return WeightedDraws(subsets, np.exp(-log_ratios.clip(-600, 600)) / len(subsets))


class _Mixture:
    """Tilts along each column at several strengths, favouring those that raise its sum most."""

    def __init__(self, columns: Floats, size: int) -> None:
        errors = columns.std(axis=0) * _standard_errors_per_sd(len(columns), size)
        kept = np.argsort(-columns.max(axis=0) * errors, kind="stable")[:MAX_COLUMNS]
        values = np.tile(columns[:, kept].T, (len(STRENGTHS), 1))
        slopes = np.outer(STRENGTHS, 1 / errors[kept].clip(min=1e-9)).astype(np.float32)
        self._tilts = tilts = Tilts(slopes.reshape(-1, 1) * values, size)

        furthest_first, surprises = np.argsort(-tilts.mean_sums(values)), tilts.surprises()
        least = np.empty(len(tilts))  # of any tilt that goes as far
        least[furthest_first] = np.minimum.accumulate(surprises[furthest_first])
        merits = np.exp((least - surprises).clip(min=-40) / WASTED_SURPRISE)
        bands = np.digitize(least, BANDS)
        shares = merits / np.bincount(bands, merits)[bands] * np.where(bands, 1, FIRST_BANDS_SHARE)
        self._shares = shares / shares.sum()

    def draw(self, count: int, rng: np.random.Generator) -> Subsets:
        return self._tilts.draw(rng.choice(len(self._tilts), count, p=self._shares), rng)

    def log_ratios(self, subsets: Subsets) -> Doubles:
        """SciPy's logsumexp would take longer than all the rest."""
        logs = self._tilts.log_ratios(subsets) + np.log(self._shares)
        largest = logs.max(axis=1)
        below = (logs - largest[:, None]).astype(np.float32).clip(min=-60)
        return np.asarray(largest + np.log(np.exp(below).sum(axis=1)))


def _along_columns(
    columns: Floats, observed: Subsets, rng: np.random.Generator
) -> tuple[Subsets, Doubles]:
    mixture = _Mixture(columns, len(observed))
    subsets = np.vstack([observed, mixture.draw(DRAWS, rng)])
    return subsets, mixture.log_ratios(subsets)


def _along_any_direction(
    columns: Floats, observed: Subsets, rng: np.random.Generator
) -> tuple[Subsets, Doubles]:
    """Most draws are tilted along a normal random direction of their own.

    The others, and the batch, are given a direction that might have led to them, so that all can
    be weighed alike. They follow the principal axes, where a cluster of units makes sums far from
    normal.
    """
    size = len(observed)
    points, variances = _principal_coordinates(columns, size)
    spread = _spread_of_directions(variances)
    widening = 1 / (1 - spread * variances)
    axes = points[:, -PRINCIPAL_AXES:]
    along_axes = _Mixture(np.hstack([axes, -axes]), size)

    at_random = rng.binomial(DRAWS, RANDOM_DIRECTIONS_SHARE)
    others = np.vstack([observed, along_axes.draw(DRAWS - at_random, rng)])
    directions = math.sqrt(spread) * rng.standard_normal((DRAWS + 1, len(variances)))
    directions[: len(others)] += spread * _sums(points, others)
    directions[len(others) :] *= np.sqrt(widening)
    own = Tilts(directions.astype(np.float32) @ points.T, size)
    subsets = np.vstack([others, own.draw(np.arange(len(others), DRAWS + 1), rng)])

    given_subset = np.square(directions - spread * _sums(points, subsets)).sum(axis=1)
    beforehand = (np.square(directions) / widening).sum(axis=1)
    of_direction = ((given_subset - beforehand) / spread - np.log(widening).sum()) / 2
    return subsets, np.logaddexp(
        math.log(RANDOM_DIRECTIONS_SHARE) + of_direction + own.own_log_ratios(subsets),
        math.log(1 - RANDOM_DIRECTIONS_SHARE) + along_axes.log_ratios(subsets),
    )


def _principal_coordinates(columns: Floats, size: int) -> tuple[Floats, Doubles]:
    """With the variance of a fair draw's sum along each, the largest last."""
    if len(columns) < columns.shape[1]:
        squares, units = np.linalg.eigh(columns @ columns.T)
        points = units * np.sqrt(squares.clip(min=0))
    else:
        squares, axes = np.linalg.eigh(columns.T @ columns)
        points = columns @ axes
    variances = squares.astype(np.float64).clip(min=1e-9) / len(columns)
    return points, variances * _standard_errors_per_sd(len(columns), size) ** 2


def _spread_of_directions(variances: Doubles) -> float:
    def excess_surprise(share: float) -> float:
        gains = share * variances / variances[-1]
        surprise = np.sum(gains / (1 - gains) + np.log1p(-gains)) / 2
        return float(surprise - RANDOM_DIRECTIONS_SURPRISE)

    return float(brentq(excess_surprise, 0, 1 - 1e-6) / variances[-1])


def _standard_errors_per_sd(population: int, size: int) -> float:
    return math.sqrt(size * (population - size) / (population - 1))


def _sums(points: Floats, subsets: Subsets) -> Floats:
    members = np.zeros((len(subsets), len(points)), np.float32)
    np.put_along_axis(members, subsets, 1, axis=1)
    return members @ points
