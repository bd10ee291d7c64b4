"""What the draw of the images alone does to a rate, where they may be alike in groups or runs."""

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import rel_entr

from driftguard.features.blocks.block import Floats
from driftguard.stats.sample import Rows, Sample


def excess(rate: float, count: float, usual_rate: float, usual_count: float) -> float:
    """How far a rate is above the usual one, as a z-score whose tail holds for rare events too.

    It is the root of the binomial deviance, after half an event is forgiven.
    """
    pooled = (rate * count + usual_rate * usual_count) / (count + usual_count)
    rate, usual_rate = rate - 0.5 / count, usual_rate + 0.5 / usual_count
    if rate <= usual_rate:
        return 0.0
    deviance = sum(
        2 * n * (rel_entr(p, pooled) + rel_entr(1 - p, 1 - pooled))
        for p, n in ((rate, count), (usual_rate, usual_count))
    )
    return float(np.sqrt(max(0.0, deviance)))


def units_of(images: Sample) -> Rows:
    """A number for each image's group. Exact copies of an image that has none make one."""
    units = pd.factorize(images.digests)[0]
    if images.groups is not None:
        alone = np.bincount(images.groups)[images.groups] == 1
        units = pd.factorize(np.where(alone, -1 - units, images.groups))[0]
    return np.asarray(units, np.intp)


class Likeness:
    """How many independent images a set of them is worth, by a score whose usual variance is 1."""

    def __init__(self, scores: Floats, units: Rows, consecutive: bool) -> None:
        """Of the reference, in time order if it is `consecutive`."""
        self._by_lag = _autocorrelation(scores) if consecutive else None
        self.reference_effect = self.effect(scores, units)

    def effect(self, scores: Floats, units: Rows) -> float:
        """The design effect: how many images count as one."""
        effect = _group_effect(scores, units)
        if self._by_lag is None or len(scores) < 2:
            return effect
        # From the steps, so that a fault's onset does not pass for likeness.
        neighbours = _correlation(np.square(np.diff(scores)).mean() / 2, scores)
        own = neighbours ** np.arange(1, len(scores))
        return max(effect, *(_run_effect(by_lag, len(scores)) for by_lag in (own, self._by_lag)))


def _group_effect(scores: Floats, units: Rows) -> float:
    sizes = np.bincount(units)
    if len(sizes) == len(scores):
        return 1.0
    deviations = scores - (np.bincount(units, scores) / sizes)[units]
    within = np.square(deviations).sum() / (len(scores) - len(sizes))
    return float(1 + (np.square(sizes).sum() / len(scores) - 1) * _correlation(within, scores))


def _correlation(variance_within: float, scores: Floats) -> float:
    return max(0.0, 1 - float(variance_within) / max(1.0, float(scores.var())))


def _autocorrelation(scores: Floats) -> NDArray[np.floating]:
    """From lag 1 until it first vanishes."""
    centred = scores - scores.mean()
    products = np.correlate(centred, centred, "full")[len(scores) - 1 :]
    return np.asarray(products[1 : np.argmax(products <= 0)] / (products[0] + 1e-12))


def _run_effect(by_lag: NDArray[np.floating], count: int) -> float:
    by_lag = by_lag[: count - 1]
    return float(1 + 2 * by_lag @ (1 - np.arange(1, len(by_lag) + 1) / count))
