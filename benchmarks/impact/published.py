"""Published estimators of accuracy, written from their descriptions."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import linear_sum_assignment, minimize_scalar
from scipy.special import entr, log_softmax
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit

NAMES = ("AC", "DoC", "ATC", "CBPE", "COT", "COTT")


class Published:
    """All but CBPE, which calibrates by itself, see probabilities after temperature scaling."""

    def __init__(self, probabilities: np.ndarray, labels: np.ndarray) -> None:
        def log_loss(log_temperature: float) -> float:
            return -_scaled(probabilities, log_temperature)[np.arange(len(labels)), labels].mean()

        self._log_temperature = minimize_scalar(log_loss, bounds=(-3, 3), method="bounded").x
        self._accuracy = np.mean(probabilities.argmax(axis=1) == labels)
        self._labels = np.sort(labels)
        scaled = np.exp(_scaled(probabilities, self._log_temperature))
        self._confidence = scaled.max(axis=1).mean()
        self._entropy_limit = np.quantile(entr(scaled).sum(axis=1), self._accuracy)
        self._cost_limit = np.quantile(self._transport_costs(scaled), self._accuracy)
        self._calibrators = [
            _calibrator(column, labels == number)
            for number, column in enumerate(probabilities.astype(np.float64).T)
        ]

    def __call__(self, probabilities: np.ndarray) -> dict[str, float]:
        scaled = np.exp(_scaled(probabilities, self._log_temperature))
        confidence, costs = scaled.max(axis=1).mean(), self._transport_costs(scaled)
        return {
            "AC": confidence,
            "DoC": np.clip(self._accuracy + confidence - self._confidence, 0, 1),
            "ATC": np.mean(entr(scaled).sum(axis=1) <= self._entropy_limit),
            "CBPE": self._calibrated(probabilities).mean(),
            "COT": 1 - costs.mean(),
            "COTT": np.mean(costs <= self._cost_limit),
        }

    def _calibrated(self, probabilities: np.ndarray) -> np.ndarray:
        """Each prediction's chance of being right, from one isotonic curve for each class."""
        columns = zip(self._calibrators, probabilities.astype(np.float64).T, strict=True)
        chances = np.array([curve(column) for curve, column in columns]).T + 1e-12
        return chances[np.arange(len(chances)), probabilities.argmax(axis=1)] / chances.sum(axis=1)

    def _transport_costs(self, probabilities: np.ndarray) -> np.ndarray:
        """Of moving each row to a label, with the labels in the reference's proportions."""
        places = (np.arange(len(probabilities)) + 0.5) / len(probabilities)
        costs = 1 - probabilities[:, self._labels[(places * len(self._labels)).astype(int)]]
        return costs[linear_sum_assignment(costs)]


def _scaled(probabilities: np.ndarray, log_temperature: float) -> np.ndarray:
    logits = np.log(probabilities.astype(np.float64) + 1e-45)
    return log_softmax(logits / np.exp(log_temperature), axis=1)


def _calibrator(chances: np.ndarray, truths: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """NannyML calibrates a class only where that lowers the cross-validated calibration error."""

    def curve(rows):
        return IsotonicRegression(out_of_bounds="clip").fit(chances[rows], truths[rows]).predict

    if truths.sum() < 2 or len(truths) < 20 or roc_auc_score(truths, chances) > 0.999:
        return np.asarray
    splits = list(StratifiedShuffleSplit(10, test_size=0.1, random_state=42).split(truths, truths))
    tried = np.concatenate([test for _, test in splits])
    calibrated = np.concatenate([curve(train)(chances[test]) for train, test in splits])
    before, after = (_calibration_error(of, truths[tried]) for of in (chances[tried], calibrated))
    return curve(slice(None)) if after < before else np.asarray


def _calibration_error(chances: np.ndarray, truths: np.ndarray) -> float:
    bins = np.array_split((chances - truths)[np.argsort(chances)], 10)
    return sum(abs(gaps.sum()) for gaps in bins) / len(chances)
