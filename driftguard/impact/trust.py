"""An image's signals, summed to two scores whose variance in the reference is 1."""

from typing import NamedTuple

import numpy as np

from driftguard.features.blocks.block import Floats
from driftguard.impact.by_class import POOLED_IMAGES, class_means
from driftguard.impact.signals import Signals
from driftguard.stats.sample import Rows


class Ratings(NamedTuple):
    trust: Floats  # that the prediction is right
    typicality: Floats  # of the image, for its predicted class


class Rater:
    def __init__(self, usual: Signals, classes: Rows, class_count: int) -> None:
        sizes = np.bincount(classes, minlength=class_count)
        by_chance = np.square(sizes / len(classes)).sum()
        # A class that is rare in the reference gets little support and has few neighbours, however
        # right the model is. So its shortfall is made up, and those signals count less in it.
        rarity = (1 - sizes / (by_chance * len(classes))).clip(min=0)[:, None]
        overall = np.mean(usual, axis=1)
        shortfalls = (overall - class_means(np.transpose(usual), classes, class_count, 0.1)).clip(0)
        self._centres = overall - rarity * shortfalls
        self._shares = np.tile((sizes / (sizes + POOLED_IMAGES))[:, None], len(usual))
        self._centres[:, 0], self._shares[:, 0] = overall[0], 1  # the model's own needs neither
        centred = self._centred(usual, classes)

        kappa = (np.mean(usual.margin > 0) - by_chance) / (1 - by_chance + 1e-9)
        # A second opinion that cannot tell the classes apart has no say.
        skill = np.sqrt(max(0.0, kappa))
        weights = np.array([[1, skill, skill, 1], [1, skill, 0, 1]]) / (centred.std(axis=0) + 1e-3)
        self._weights = weights.T / ((centred @ weights.T).std(axis=0) + 1e-3)

    def __call__(self, signals: Signals, classes: Rows) -> Ratings:
        return Ratings(*(self._centred(signals, classes) @ self._weights).T.astype(np.float32))

    def _centred(self, signals: Signals, classes: Rows) -> Floats:
        centred = (np.transpose(signals) - self._centres[classes]) * self._shares[classes]
        return np.asarray(centred, np.float32)
