"""For a reference that varies over time: its images of the same subject in the same light."""

import numpy as np
from scipy.spatial.distance import cdist

from driftguard.diagnosis.traits import DARK, Floats, Traits
from driftguard.stats.sample import Rows

MATCHES = 5
# In standard deviations. Light that no part of the reference has must not decide the match.
MAX_LIGHT_DISTANCE = 2
MAX_STEP = 0.2
LIGHT = ("brightness", "red_tint", "blue_tint")


def find_lookalikes(reference: Traits, batch: Traits) -> Rows:
    """(images, MATCHES) rows of the reference."""
    distances = cdist(_steps(batch), _steps(reference), "cityblock")
    # Most of the way from a typical image to the best match counts for as much as all the light.
    nearest = distances.min(axis=1, keepdims=True)
    distances *= 2 * MAX_LIGHT_DISTANCE / (distances.mean(axis=1, keepdims=True) - nearest + 1e-6)
    for name in LIGHT:
        apart = np.abs(batch[name][:, None] - reference[name]) / (reference[name].std() + 1e-3)
        distances += apart.clip(max=MAX_LIGHT_DISTANCE) / len(LIGHT)
    return np.argpartition(distances, MATCHES, axis=1)[:, :MATCHES]


def _steps(images: Traits) -> Floats:
    """Between neighbouring cells: exposure leaves them alone, and a cover spoils only its own."""
    levels = np.log(images["brightness_map"] + DARK)
    steps = [np.diff(levels, axis=axis).reshape(len(images), -1) for axis in (1, 2)]
    return np.hstack(steps).clip(-MAX_STEP, MAX_STEP)
