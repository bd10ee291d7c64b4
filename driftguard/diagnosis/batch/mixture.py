"""A batch as a mixture of sound images and faulty ones."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit

from driftguard.diagnosis.traits import Floats

SHARES = np.array([0.05, 0.15, 0.3, 0.6, 0.99], np.float32)
# One or two odd images turn up in any batch, so none counts for more than the next.
STRAYS = 2
STEPS = 10
_MAX_EXPONENT = 40


def gains(log_ratios: Floats) -> Floats:
    """From (images, faults): the log likelihood that each adds to the batch, at its best share."""
    rank = max(0, len(log_ratios) - STRAYS - 1)
    capped = np.minimum(log_ratios, np.partition(log_ratios, rank, axis=0)[rank])
    ratios = np.exp(capped.clip(-_MAX_EXPONENT, _MAX_EXPONENT), dtype=np.float32)
    by_share = [np.log(1 - share + share * ratios).sum(axis=0) for share in SHARES]
    return np.asarray(np.max(by_share, axis=0) + (capped - _MAX_EXPONENT).clip(min=0).sum(axis=0))


def gain(log_ratios: Floats) -> float:
    return float(gains(log_ratios[:, None])[0])


def chances(log_ratios: Floats) -> Floats:
    """That each image has one fault, by expectation-maximization of its share."""
    affected = np.full(len(log_ratios), 0.5)
    for _ in range(2 * STEPS):
        affected = expit(log_ratios + logit(np.clip(affected.mean(), 1e-3, 1 - 1e-3)))
    return affected


def proportions(log_densities: Floats) -> Floats:
    """From (images, components) to their log shares. The first starts with half of the images."""
    relative = log_densities - log_densities.max(axis=1, keepdims=True)
    densities = np.exp(relative.clip(min=-_MAX_EXPONENT), dtype=float)
    shares = np.r_[densities.shape[1], np.ones(densities.shape[1] - 1)]
    for _ in range(STEPS):
        shares = shares * (densities.T @ (1 / (densities @ shares))) / len(densities)
    return np.asarray(np.log(shares + 1e-30), np.float32)


class Discount(NamedTuple):
    """Takes from log ratios (images, faults) what the reference's own images show of each fault."""

    shares: Floats
    excess: Floats

    @classmethod
    def fit(cls, usual: Floats) -> "Discount":
        shares = expit(usual - 2).mean(axis=0) + np.float32(1e-15)
        return cls(shares, np.log(_against_a_mixture(usual, shares).mean(axis=0).clip(min=1)))

    def __call__(self, log_ratios: Floats) -> Floats:
        return np.asarray(np.log(_against_a_mixture(log_ratios, self.shares)) - self.excess)


def _against_a_mixture(log_ratios: Floats, shares: Floats) -> Floats:
    against = np.exp(-log_ratios.clip(-_MAX_EXPONENT, _MAX_EXPONENT))
    return np.asarray(1 / (against * (1 - shares) + shares))
