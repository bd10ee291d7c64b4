"""How a batch differs from the reference in the ways that bear on accuracy."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.impact.by_class import LOWNESS_VARIANCE, USUAL_LOWNESS, Lowness, Quality
from driftguard.impact.chance import Likeness, excess, units_of
from driftguard.impact.classifications import UNLABELLED, Classifications
from driftguard.impact.near_copies import near_copy_groups
from driftguard.impact.signals import SignalReader, Signals
from driftguard.impact.trust import Rater
from driftguard.stats.sample import Rows

# Beyond this, more reference images cost time and add little.
MAX_IMAGES = 2_000
STRETCHES = 8
IMAGES_PER_CHUNK = 2_000


class Rise(NamedTuple):
    """Of a share of the images, over the reference's."""

    size: float
    standard_error: float
    z: float


class Evidence(NamedTuple):
    doubted: Rise  # images that are trusted as little as the reference's mistakes
    novel: Rise  # the mixture proportion of images unlike their predicted class
    unsure: float  # the same, of images with low confidence for their class
    class_shift: float  # the root of the predicted classes' chi-squared distance, net of chance
    quality_shift: float
    noise: float  # the variance with which doubt tells the accuracy when nothing has changed


class Examiner:
    def __init__(self, reference: Classifications, accuracy: float, consecutive: bool) -> None:
        rows = _fitted_rows(reference)
        fitted = _take(reference, rows)
        copies = None
        if not consecutive and fitted.images.groups is None:
            copies = near_copy_groups(fitted.images)
        left_out_together = units = units_of(fitted.images) if copies is None else copies
        if consecutive and fitted.images.groups is None:
            # A frame's neighbours would vouch for it, as they will not for a later one.
            left_out_together = rows * STRETCHES // len(reference.predicted)
        self._reader = reader = SignalReader(fitted, left_out_together)
        classes = reader.class_numbers(fitted.predicted)
        self._sizes = np.bincount(classes, minlength=reader.class_count)
        self._rater = Rater(reader.usual, classes, reader.class_count)
        trust, typicality = self._rater(reader.usual, classes)
        self._atypical = Lowness(typicality, classes)
        self._unsure = Lowness(reader.usual.confidence, classes)
        self._quality = Quality(fitted.images, classes, reader.class_count)
        as_given = np.argsort(rows)
        self._likeness = Likeness(typicality[as_given], units[as_given], consecutive)
        self._count = len(rows) / self._likeness.reference_effect
        # A batch from the same source has near copies too.
        self._least_effect = 1.0 if copies is None else self._likeness.reference_effect

        label_count = np.count_nonzero(reference.labels != UNLABELLED)
        # Half a mistake leaves some doubt about a model that made none.
        error_rate = (label_count * (1 - accuracy) + 0.5) / (label_count + 1)
        self._threshold = np.quantile(trust, error_rate)
        doubted, wrong = trust < self._threshold, fitted.predicted != fitted.labels
        self._doubted = float(doubted.mean())
        misjudged = (doubted != wrong)[fitted.labels != UNLABELLED]
        self._misjudged = (misjudged.sum() + 2 * error_rate + 1) / (len(misjudged) + 3)
        for_want_of_labels = error_rate * (1 - error_rate) * max(0, len(rows) / label_count - 1)
        self._reference_noise = (self._misjudged + for_want_of_labels) / self._count

    def examine(self, batch: Classifications) -> Evidence:
        order = np.lexsort((batch.confidence, batch.predicted, batch.images.digests))
        as_given, units = np.argsort(order), units_of(batch.images)
        batch = _take(batch, order)
        chunks = np.array_split(np.arange(len(order)), -(-len(order) // IMAGES_PER_CHUNK))
        signals = Signals(*np.hstack([self._reader.read(_take(batch, rows)) for rows in chunks]))
        classes = self._reader.class_numbers(batch.predicted)
        trust, typicality = self._rater(signals, classes)

        effect = max(self._least_effect, self._likeness.effect(typicality[as_given], units))
        count = max(1.0, len(order) / effect)
        shares = np.bincount(classes, minlength=len(self._sizes)) / len(order)
        return Evidence(
            doubted=self._doubt(float(np.mean(trust < self._threshold)), count),
            novel=self._novelty(self._atypical(typicality, classes), shares, count),
            unsure=self._unsure.proportion(self._unsure(signals.confidence, classes)),
            class_shift=self._class_shift(shares, count),
            quality_shift=self._quality.shift(batch.images, classes),
            noise=float(self._misjudged / count + self._reference_noise),
        )

    def _doubt(self, rate: float, count: float) -> Rise:
        pooled = (rate * count + self._doubted * self._count + 1) / (count + self._count + 2)
        error = np.sqrt(pooled * (1 - pooled) * (1 / count + 1 / self._count))
        z = excess(rate, count, self._doubted, self._count)
        return Rise(rate - self._doubted, float(error), z)

    def _novelty(self, lowness: float, shares: NDArray[np.float64], count: float) -> Rise:
        effect, usual = self._likeness.reference_effect, self._atypical.usual
        # Only the reference's images of the batch's classes set its ranks.
        peers = min(self._count, 1 / (effect * (shares**2 / (self._sizes + 1)).sum()))
        # Lowness varies less than a yes or no would, so each image tells as much as several.
        worth = USUAL_LOWNESS * (1 - USUAL_LOWNESS) / LOWNESS_VARIANCE
        error = np.sqrt(LOWNESS_VARIANCE * (1 / count + 1 / peers))
        z = excess(lowness, worth * count, usual, worth * peers)
        return Rise(self._atypical.proportion(lowness), float(error / (1 - usual)), z)

    def _class_shift(self, shares: NDArray[np.float64], count: float) -> float:
        usual = (self._sizes + 0.5) / (self._sizes + 0.5).sum()
        by_chance = (len(usual) - 2) * (1 / count + 1 / self._count)
        return float(np.sqrt(max(0.0, (np.square(shares - usual) / usual).sum() - by_chance)))


def _take(images: Classifications, rows: Rows) -> Classifications:
    return replace(
        images,
        images=images.images[rows],
        predicted=images.predicted[rows],
        confidence=images.confidence[rows],
        probabilities=None if images.probabilities is None else images.probabilities[rows],
        labels=images.labels[rows],
    )


def _fitted_rows(reference: Classifications) -> Rows:
    """Distinct images in order of digest, so that the order of the rows changes nothing."""
    digests = reference.images.digests
    order = np.lexsort((reference.confidence, reference.predicted, -reference.labels, digests))
    return order[np.unique(digests[order], return_index=True)[1][:MAX_IMAGES]]
