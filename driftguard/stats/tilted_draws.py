"""Drawing subsets of a fixed size that favour some units, and how much likelier that makes them."""

import math

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit, gammaln, i0e, logit

from driftguard.stats.comparison import Floats, Subsets

# The share of units, in the middle, that a tilt treats alike. They fill each draw up to its size.
LEVEL_SHARE = 0.2
MAX_LOG_ODDS = 15.0


class Tilts:
    """Each makes a subset's chance proportional to the product of its units' odds.

    That is how units fall if each is drawn by itself, given that the right number of them are.
    """

    def __init__(self, log_odds: Floats, size: int) -> None:
        """`log_odds`: (tilts, population)."""
        self._size, population = size, log_odds.shape[1]
        ordered = np.sort(log_odds, axis=1)
        self._level = _level_units(log_odds, ordered)
        log_odds = (log_odds - ordered[:, [population // 2]]).clip(-MAX_LOG_ODDS, MAX_LOG_ODDS)
        self._log_odds = log_odds = np.where(self._level, 0, log_odds)
        odds = np.exp(log_odds)
        scale = _scale_for_size(odds, size)
        odds *= scale[:, None]
        self._level_chance = expit(np.log(scale.astype(np.float64)))
        self._chances = chances = odds / (1 + odds)
        variance = (chances / (1 + odds)).sum(axis=1, dtype=np.float64)
        # No count of independent units is likelier than i0e(variance), so ratios can only err low.
        self._log_ratio_of_level_units = (
            math.log(math.comb(population, size))
            + size * logit(self._level_chance)
            - np.log1p(odds).sum(axis=1, dtype=np.float64)
            - np.log(i0e(variance))
        )

    def __len__(self) -> int:
        return len(self._chances)

    def mean_sums(self, values: Floats) -> Floats:
        """About what a draw's units add up to, by `values` (tilts, population)."""
        return np.asarray(np.einsum("ij,ij->i", self._chances, values))

    def surprises(self) -> NDArray[np.float64]:
        """About -ln of how rare each tilt's typical draw is among fair ones."""
        return np.asarray(self.mean_sums(self._log_odds) + self._log_ratio_of_level_units)

    def draw(self, tilts: NDArray[np.intp], rng: np.random.Generator) -> Subsets:
        """One subset by each of these."""
        subsets = np.empty((len(tilts), self._size), np.int64)
        pending = np.arange(len(tilts))
        while len(pending):
            rows = tilts[pending]
            level = self._level[rows]
            luck = rng.random(level.shape, np.float32)
            taken = (luck < self._chances[rows]) & ~level
            fits = rng.random(len(rows)) < _relative_chance(
                self._size - taken.sum(axis=1), level.sum(axis=1), self._level_chance[rows]
            )
            turn = np.where(level, luck, np.where(taken, np.float32(-1), np.float32(2)))[fits]
            subsets[pending[fits]] = np.argpartition(turn, self._size - 1)[:, : self._size]
            pending = pending[~fits]
        return subsets

    def log_ratios(self, subsets: Subsets) -> NDArray[np.float64]:
        """(subsets, tilts): of each one's chance under each tilt to its chance in a fair draw."""
        members = np.zeros((len(subsets), self._log_odds.shape[1]), np.float32)
        np.put_along_axis(members, subsets, 1, axis=1)
        return np.asarray(members @ self._log_odds.T + self._log_ratio_of_level_units)

    def own_log_ratios(self, subsets: Subsets) -> NDArray[np.float64]:
        """The diagonal of `log_ratios`."""
        sums = np.take_along_axis(self._log_odds, subsets, axis=1).sum(axis=1, dtype=np.float64)
        return np.asarray(sums + self._log_ratio_of_level_units)


def _level_units(log_odds: Floats, ordered: Floats) -> NDArray[np.bool_]:
    middle = ordered.shape[1] // 2
    reach = int(LEVEL_SHARE * middle)
    return (log_odds >= ordered[:, [middle - reach]]) & (log_odds <= ordered[:, [middle + reach]])


def _scale_for_size(odds: Floats, size: int) -> Floats:
    """At which about `size` units are drawn. Newton's method nears it from below."""
    scale: Floats = size / odds.sum(axis=1)
    rows = np.arange(len(odds))
    while len(rows):
        left_out = 1 / (1 + odds[rows] * scale[rows, None])
        chances = 1 - left_out
        missing, variance = size - chances.sum(axis=1), (chances * left_out).sum(axis=1)
        far = missing > 0.05 + 0.1 * np.sqrt(variance)
        rows = rows[far]
        scale[rows] *= 1 + missing[far] / variance[far]
    return scale


def _relative_chance(
    count: NDArray[np.intp], among: NDArray[np.intp], chance: NDArray[np.float64]
) -> NDArray[np.float64]:
    """The binomial's, as a share of its likeliest count's."""

    def log_chance(k: NDArray[np.floating] | NDArray[np.intp]) -> NDArray[np.float64]:
        return np.asarray(k * logit(chance) - gammaln(k + 1) - gammaln(among - k + 1))

    likeliest = np.floor((among + 1) * chance).clip(max=among)
    return np.asarray(np.exp(log_chance(count) - log_chance(likeliest)))
