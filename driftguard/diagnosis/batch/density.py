"""Student's t distributions, many at once."""

from typing import NamedTuple

import numpy as np
from scipy.linalg.lapack import strtri

from driftguard.diagnosis.traits import Floats

DEGREES_OF_FREEDOM = 8
SHRINKAGE = 0.3  # towards the diagonal, times the features per image


class Densities(NamedTuple):
    whitenings: Floats  # (features, count, features)
    centres: Floats  # (count, features), once whitened
    log_scales: Floats  # (count,)

    @classmethod
    def fit(cls, samples: Floats, distinct: int, ridge: float) -> "Densities":
        """`samples` is (count, images, features), made from so many `distinct` images."""
        means = samples.mean(axis=1)
        centred = samples - means[:, None]
        _, images, width = samples.shape
        kept = distinct / (distinct + SHRINKAGE * width)
        covariances = centred.mT @ centred * np.float32(kept / images)
        diagonals = np.einsum("hii->hi", covariances)
        diagonals[:] = diagonals / kept + ridge
        roots = np.linalg.cholesky(covariances)
        whitenings = np.stack([strtri(root, lower=True)[0].T for root in roots], axis=1)
        centres = np.einsum("hi,ihj->hj", means, whitenings)
        return cls(whitenings, centres, np.log(np.einsum("hii->hi", roots)).sum(axis=1))

    def log(self, features: Floats) -> Floats:
        """(images, count), up to a constant."""
        width, count, _ = self.whitenings.shape
        whitened = (features @ self.whitenings.reshape(width, -1)).reshape(-1, count, width)
        whitened -= self.centres
        return log_student(whitened) - self.log_scales


def log_student(whitened: Floats) -> Floats:
    squares = np.einsum("...i,...i", whitened, whitened)
    power = (DEGREES_OF_FREEDOM + whitened.shape[-1]) / 2
    return np.asarray(-power * np.log1p(squares / DEGREES_OF_FREEDOM))
