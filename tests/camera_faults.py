"""The benchmark's faults, which share no code with those that driftguard rehearses."""

import numpy as np

from benchmarks.cameras.faults import FAULTS, Draw


def faulty(images, name, strength=1, seed=0):
    fresh = np.random.default_rng(seed + 1)
    change = FAULTS[name].change
    return [change(image, Draw(strength, np.random.default_rng(seed), fresh)) for image in images]
