"""Estimating a model's accuracy on a batch without the batch's labels: docs/accuracy.md."""

import numpy as np
from scipy.special import ndtri

from driftguard.impact.classifications import UNLABELLED, Classifications
from driftguard.impact.evidence import Evidence, Examiner
from driftguard.impact.impact import INTERVAL_RATE, Impact

NOVEL_GAIN = 1.25  # some images of a new class look typical of a known one
NOVEL_Z = (1.0, 3.0)  # novelty begins to count at the first, and counts fully at the second
QUALITY_SHIFT = (0.2, 0.55)  # and fades out between these
# The most loss that a change in the model's own outputs bears out, for each unit of it.
LOSS_PER_UNSURE, LOSS_PER_CLASS_SHIFT = 2.0, 0.5
# Standard deviations of the estimate's bias.
BIAS_PER_LOSS, BIAS_PER_CLASS_SHIFT = 0.35, 0.4
MAX_CLASS_SHIFT = 0.35


class AccuracyEstimator:
    def __init__(self, reference: Classifications) -> None:
        labelled = reference.labels != UNLABELLED
        self._accuracy = float((reference.predicted == reference.labels)[labelled].mean())
        self._reference = reference
        self._examiners: dict[bool, Examiner] = {}  # by `consecutive`

    def estimate(
        self,
        batch: Classifications,
        *,
        max_accuracy_loss: float,
        alpha: float,
        consecutive: bool = False,
    ) -> Impact:
        """The batch holds the reference's blocks, and probabilities if the reference does.

        consecutive: Both sides are in time order, and neighbours are alike.
        """
        if consecutive not in self._examiners:
            self._examiners[consecutive] = Examiner(self._reference, self._accuracy, consecutive)
        evidence = self._examiners[consecutive].examine(batch)
        loss, error, z = _loss(evidence, self._accuracy)
        accuracy = float(np.clip(self._accuracy - loss, 0, 1))
        below, above = _reach(evidence, loss)
        # Doubt and novelty are two tests, which share alpha.
        harmful = self._accuracy - accuracy > max_accuracy_loss and z > -ndtri(alpha / 2)
        return Impact(
            accuracy=accuracy,
            low=max(0.0, accuracy - below),
            high=min(1.0, accuracy + above),
            reference_accuracy=self._accuracy,
            harmful=bool(harmful),
            max_accuracy_loss=max_accuracy_loss,
            standard_error=error,
            n_images=len(batch.predicted),
        )


def _loss(evidence: Evidence, accuracy: float) -> tuple[float, float, float]:
    """With its standard error, and the z-score of the stronger evidence for it."""
    doubted, novel = evidence.doubted, evidence.novel
    # A fault makes every image look novel, whether or not the model still gets it right.
    weight = float(np.interp(novel.z, NOVEL_Z, (0, 1)))
    weight *= float(np.interp(evidence.quality_shift, QUALITY_SHIFT, (1, 0)))
    z = max(doubted.z, novel.z) if weight else doubted.z
    to_novelty = accuracy * min(1.0, NOVEL_GAIN * novel.size)
    if to_novelty < doubted.size:
        weight = 0.0
    loss = (1 - weight) * doubted.size + weight * to_novelty
    error = (1 - weight) * doubted.standard_error
    error += weight * accuracy * NOVEL_GAIN * novel.standard_error

    # Pictures that changed far more than the outputs did changed in a way that the model ignores.
    borne_out = LOSS_PER_UNSURE * accuracy * max(0.0, evidence.unsure)
    borne_out += LOSS_PER_CLASS_SHIFT * evidence.class_shift
    if loss > borne_out:
        loss = borne_out**2 / loss
    return float(loss), float(error), z


def _reach(evidence: Evidence, loss: float) -> tuple[float, float]:
    """Of the interval, below the estimate and above it."""
    either_way = evidence.noise + (BIAS_PER_LOSS * loss) ** 2
    # A class that has grown may be hiding a new one that looks just like it.
    hidden = (BIAS_PER_CLASS_SHIFT * min(evidence.class_shift, MAX_CLASS_SHIFT)) ** 2
    below, above = ndtri((1 + INTERVAL_RATE) / 2) * np.sqrt([either_way + hidden, either_way])
    return float(below), float(above)
