"""Which classes rose or fell, and which measures of a model's outputs moved."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from driftguard.impact.impact import PredictionChange
from driftguard.impact.outputs import Observed

ALPHA = 0.05  # for all classes and measures together; they only describe a drift that was found
LEAST_SHARE = 0.02  # by which a class must move to be worth a mention
LEAST_RATIO = {"confidence": 0.01, "count": 0.05, "size": 0.05}
MAX_CLASSES_EACH_WAY = 3


def prediction_changes(reference: Observed, batch: Observed) -> tuple[PredictionChange, ...]:
    """The classes that rose, those that fell, and then the measures; the largest move first."""
    shown = {side.names[code] for side in (reference, batch) for code in np.unique(side.classes)}
    bar = -ndtri(ALPHA / 2 / (len(shown) + len(batch.measures)))
    classes = list(_classes(reference, batch, sorted(shown), bar))
    classes.sort(key=lambda change: -abs(change.batch - change.reference))
    rose = [change for change in classes if change.rose][:MAX_CLASSES_EACH_WAY]
    fell = [change for change in classes if not change.rose][:MAX_CLASSES_EACH_WAY]
    return (*rose, *fell, *_measures(reference, batch, bar))


def _classes(
    reference: Observed, batch: Observed, names: list[str], bar: float
) -> Iterator[PredictionChange]:
    (before, m), (now, n) = _shares(reference, names), _shares(batch, names)
    if not (m and n):
        return
    # The arcsine steadies the variance, so that a rare class is not named for two images.
    z = (np.arcsin(np.sqrt(now)) - np.arcsin(np.sqrt(before))) * 2 / np.sqrt(1 / m + 1 / n)
    for at in np.flatnonzero((np.abs(z) > bar) & (np.abs(now - before) >= LEAST_SHARE)):
        yield PredictionChange("class", names[at], float(before[at]), float(now[at]))


def _shares(side: Observed, names: list[str]) -> tuple[NDArray[np.float64], int]:
    """And how many images they come from, as the boxes of one are not independent."""
    counts = np.bincount(side.classes, minlength=len(side.names))
    by_name = dict(zip(side.names, counts, strict=True))
    shares = np.array([by_name.get(name, 0) for name in names]) / max(1, counts.sum())
    return shares, len(np.unique(side.rows))


def _measures(reference: Observed, batch: Observed, bar: float) -> Iterator[PredictionChange]:
    for measure, values in batch.measures.items():
        before, now = (v[~np.isnan(v)].astype(float) for v in (reference.measures[measure], values))
        if min(len(before), len(now)) < 2:
            continue
        error = np.r_[before, now].std() * np.sqrt(1 / len(before) + 1 / len(now))
        if abs(now.mean() - before.mean()) > max(bar * error, LEAST_RATIO[measure] * before.mean()):
            yield PredictionChange(measure, None, float(before.mean()), float(now.mean()))
