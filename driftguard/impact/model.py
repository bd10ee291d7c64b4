"""The user's model, as far as the outputs in a reference show it."""

from dataclasses import dataclass, replace

import numpy as np

from driftguard.errors import DriftguardError
from driftguard.features.table import ScoreTable
from driftguard.impact.changes import prediction_changes
from driftguard.impact.classes import Predictions, Vocabulary
from driftguard.impact.classifications import UNLABELLED, Classifications
from driftguard.impact.estimator import AccuracyEstimator
from driftguard.impact.impact import Impact, PredictionChange
from driftguard.impact.outputs import Observed
from driftguard.stats.outputs import Outputs
from driftguard.stats.sample import Sample

MIN_LABELS = 20
ADVISED_LABELS = 200
# With outputs for fewer of its images than this, a side has no part in their test.
LEAST_SHARE_WITH_OUTPUTS = 0.5


@dataclass(frozen=True)
class Reading:
    """One side's outputs."""

    observed: Observed
    tested: Outputs | None
    predictions: Predictions | None  # None for a detector


class Model:
    def __init__(self, table: ScoreTable, added_from: int) -> None:
        """`added_from`: the first row that came by extending the reference."""
        self._vocabulary = Vocabulary(table) if _has(table, "predicted") else None
        self._indexed: set[bool] = set()
        own = self.read(table)
        assert own is not None
        self._indexed = {name.isdecimal() for name in own.observed.names}
        self.own, self._labelled = own, None
        if own.predictions is not None:
            labelled = own.predictions.labels != UNLABELLED
            # Accepting a window as normal says nothing of how often the model is right in it.
            vouched = own.predictions[labelled | (own.predictions.rows < added_from)]
            self._labelled = vouched if labelled.sum() >= MIN_LABELS else None
        self._estimators: dict[tuple[object, ...], AccuracyEstimator] = {}

    @classmethod
    def of(cls, table: ScoreTable, added_from: int) -> "Model | None":
        return cls(table, added_from) if has_outputs(table) else None

    @property
    def reference_accuracy(self) -> float | None:
        """None where there can be no estimate."""
        if (own := self._labelled) is None:
            return None
        return float(np.mean((own.predicted == own.labels)[own.labels != UNLABELLED]))

    def read(self, table: ScoreTable) -> Reading | None:
        """None if it has no outputs. Raises DriftguardError if they are another model's."""
        own, other = (
            ("predicted", "detections") if self._vocabulary else ("detections", "predicted")
        )
        if _has(table, other):
            raise DriftguardError(
                "A classifier's predictions and a detector's boxes cannot be compared. Build the "
                "reference with the outputs of the model that is in use."
            )
        if not _has(table, own):
            return None
        predictions = self._vocabulary.read(table) if self._vocabulary else None
        observed = (
            Observed.of_detector(table)
            if predictions is None
            else Observed.of_classifier(predictions, len(table))
        )
        if predictions is None and self._spelled_otherwise(observed):
            raise DriftguardError(
                "The boxes' classes are names on one side and indices on the other. Give the "
                "detector's `classes` for both the reference and these images."
            )
        enough = observed.known.mean() >= LEAST_SHARE_WITH_OUTPUTS
        n_classes = self._vocabulary.count if self._vocabulary else 0
        return Reading(observed, observed.tested(n_classes) if enough else None, predictions)

    def _spelled_otherwise(self, boxes: Observed) -> bool:
        indexed = {name.isdecimal() for name in boxes.names}
        return bool(indexed and self._indexed and indexed.isdisjoint(self._indexed))

    def changes(self, batch: Reading) -> tuple[PredictionChange, ...]:
        own = self.own.observed
        if batch.predictions is not None:  # which may have names for the reference's indices
            own = replace(own, names=batch.observed.names[: len(own.names)])
        return prediction_changes(own, batch.observed)

    def impact(
        self,
        reference: Sample,
        batch: Sample,
        reading: Reading,
        *,
        max_accuracy_loss: float,
        alpha: float,
        consecutive: bool,
    ) -> Impact | None:
        """The two samples hold the same blocks."""
        own, given = self._labelled, reading.predictions
        if own is None or given is None or reading.tested is None:
            return None
        whole = own.probabilities is not None and given.probabilities is not None
        if (key := (whole, *reference.blocks)) not in self._estimators:
            self._estimators[key] = AccuracyEstimator(_classifications(own, reference, whole))
        return self._estimators[key].estimate(
            _classifications(given, batch, whole),
            max_accuracy_loss=max_accuracy_loss,
            alpha=alpha,
            consecutive=consecutive,
        )

    def cautions(self) -> list[str]:
        """For whoever has just built the reference."""
        if (own := self.own.predictions) is None or self._vocabulary is None:
            return []
        labels = own.labels[own.labels != UNLABELLED]
        if (accuracy := self.reference_accuracy) is None:
            return [
                f"The reference has predictions and {len(labels) or 'no'} labels. Changes in the "
                f"predictions are tested, but an estimate of accuracy takes {MIN_LABELS} labels."
            ]
        known = range(self._vocabulary.count) or own.predicted
        if (foreign := ~np.isin(labels, known)).mean() > 0.5:
            return [
                f"Most of the reference's labels, such as {own.names[labels[foreign][0]]!r}, are "
                f"none of the model's classes, such as {own.names[own.predicted[0]]!r}. Give the "
                "classes' names, in the order of the model's outputs."
            ]
        if accuracy <= 1.5 / max(3, len(np.unique(labels))):
            return [
                f"The model is right for {accuracy:.0%} of the reference, which is little better "
                "than guessing. Check that labels count from 0, and that rows are in one order."
            ]
        if len(labels) < ADVISED_LABELS:
            return [
                f"With only {len(labels)} labels, estimates of accuracy will be rough. A few "
                "hundred are better."
            ]
        return []


def has_outputs(table: ScoreTable) -> bool:
    return _has(table, "predicted") or _has(table, "detections")


def _has(table: ScoreTable, column: str) -> bool:
    return column in table and bool(table.filled(column).any())


def _classifications(predictions: Predictions, sample: Sample, whole: bool) -> Classifications:
    return Classifications(
        replace(sample, outputs=None)[predictions.rows],
        predictions.predicted,
        predictions.confidence,
        predictions.probabilities if whole else None,
        predictions.labels,
    )
