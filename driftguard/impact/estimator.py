"""Estimating a model's accuracy on a batch from its outputs, without the batch's labels."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtri

from driftguard.impact.classifications import UNLABELLED, Classifications
from driftguard.impact.impact import INTERVAL_RATE, Impact

BIAS_PER_LOSS = 0.4


class AccuracyEstimator:
    """Thresholded confidence: as many reference images fall below it as the model got wrong."""

    def __init__(self, reference: Classifications) -> None:
        labelled = reference.labels != UNLABELLED
        self._accuracy = float((reference.predicted == reference.labels)[labelled].mean())
        self._threshold = np.quantile(reference.confidence, 1 - self._accuracy)
        self._usual = self._doubted(reference)

    def estimate(
        self,
        batch: Classifications,
        *,
        max_accuracy_loss: float,
        alpha: float,
        consecutive: bool = False,
    ) -> Impact:
        doubted = self._doubted(batch)
        loss = float(doubted.mean() - self._usual.mean())
        pooled = (doubted.sum() + self._usual.sum() + 1) / (len(doubted) + len(self._usual) + 2)
        error = float(np.sqrt(pooled * (1 - pooled) * (1 / len(doubted) + 1 / len(self._usual))))
        reach = float(ndtri((1 + INTERVAL_RATE) / 2) * np.hypot(error, BIAS_PER_LOSS * loss))
        accuracy = min(1.0, max(0.0, self._accuracy - loss))
        return Impact(
            accuracy=accuracy,
            low=max(0.0, accuracy - reach),
            high=min(1.0, accuracy + reach),
            reference_accuracy=self._accuracy,
            harmful=bool(self._accuracy - accuracy > max(max_accuracy_loss, -ndtri(alpha) * error)),
            max_accuracy_loss=max_accuracy_loss,
            standard_error=error,
            n_images=len(doubted),
        )

    def _doubted(self, images: Classifications) -> NDArray[np.bool_]:
        return np.asarray(images.confidence < self._threshold)
