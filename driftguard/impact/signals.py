"""What each image says, without its label, about whether the model got it right."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Floats
from driftguard.impact.classifications import UNLABELLED, Classifications
from driftguard.impact.descriptors import Distances, appearance, pattern, unit
from driftguard.impact.second_opinion import SecondOpinion
from driftguard.stats.sample import Rows

NEIGHBOURS = 2
UNLIKE = 4.0  # a squared distance: the most that a neighbour counts for, and a missing one
WEIGHTS = {"probabilities": 0.5, "content": 1.0}  # in a distance, beside 1 for the appearance
LEAST_PROBABILITY = 1e-20


class Signals(NamedTuple):
    """Higher is better in each."""

    confidence: Floats  # the model's, as log odds
    support: Floats  # the second opinion's, for the predicted class
    margin: Floats  # of that support over the best other class's
    nearness: Floats  # to the reference's images of the predicted class


class SignalReader:
    def __init__(self, reference: Classifications, units: Rows) -> None:
        """`reference`: distinct images in order of digest. `units`: those left out together."""
        self._digests, self._units = reference.images.digests, units
        labelled = reference.labels != UNLABELLED
        targets = np.where(labelled, reference.labels, reference.predicted)
        self._classes = np.union1d(targets, reference.predicted)
        self._targets = self.class_numbers(targets)
        self.class_count = len(self._classes) + 1

        # Probabilities that were rounded to 0 count as the least that was logged.
        logged = 1 - reference.confidence
        if reference.probabilities is not None:
            logged = reference.probabilities
        self._least = max(LEAST_PROBABILITY, float(logged[logged > 0].min(initial=0.01)))

        vectors = self._vectors(reference)
        self._spaces = {name: Distances(values) for name, values in vectors.items()}
        distances = {name: self._spaces[name](values) for name, values in vectors.items()}
        self._opinion = SecondOpinion(
            distances["appearance"], self._targets, self.class_count, units
        )
        self.usual = self._signals(reference, distances, self._opinion.left_out, units)

    def class_numbers(self, classes: Rows) -> Rows:
        """From 0 up. The last stands for any class that the reference lacks."""
        places = np.searchsorted(self._classes, classes)
        return np.where(np.isin(classes, self._classes), places, len(self._classes))

    def read(self, batch: Classifications) -> Signals:
        distances = {name: self._spaces[name](v) for name, v in self._vectors(batch).items()}
        support = self._opinion.support(distances["appearance"])
        # An image that is also in the reference must not vouch for itself.
        places = np.searchsorted(self._digests, batch.images.digests).clip(max=len(self._units) - 1)
        shared = self._digests[places] == batch.images.digests
        support[shared] = self._opinion.left_out[places[shared]]
        return self._signals(batch, distances, support, np.where(shared, self._units[places], -1))

    def _vectors(self, images: Classifications) -> dict[str, Floats]:
        vectors = {"appearance": appearance(images.images)}
        if images.probabilities is not None:
            vectors["probabilities"] = pattern(np.log(images.probabilities.clip(min=self._least)))
        if "content" in images.images.blocks:
            vectors["content"] = unit(images.images.blocks["content"], faint=1e-60)
        return vectors

    def _signals(
        self, images: Classifications, distances: dict[str, Floats], support: Floats, units: Rows
    ) -> Signals:
        predicted = self.class_numbers(images.predicted)
        chosen = predicted[:, None] == np.arange(self.class_count)
        rival = np.where(chosen, -np.inf, support).max(axis=1)

        weights = {name: WEIGHTS.get(name, 1.0) for name in distances}
        total = sum(weights.values())
        nearest = np.full(len(predicted), UNLIKE, np.float32)
        for number in np.intersect1d(predicted, self._targets):
            rows, peers = (
                np.flatnonzero(predicted == number),
                np.flatnonzero(self._targets == number),
            )
            joint = sum(w / total * distances[n][np.ix_(rows, peers)] for n, w in weights.items())
            joint = np.where(units[rows, None] == self._units[peers], UNLIKE, joint)
            nearest[rows] = _mean_of_least(joint.clip(max=UNLIKE))
        return Signals(
            self._log_odds(images),
            support[chosen],
            support[chosen] - rival,
            -np.log(nearest + 0.01),
        )

    def _log_odds(self, images: Classifications) -> Floats:
        rest = 1 - images.confidence
        if images.probabilities is not None:
            # A float32 confidence rounds to 1 long before the others' sum rounds to 0.
            others = np.arange(images.probabilities.shape[1]) != images.predicted[:, None]
            rest = (images.probabilities * others).sum(axis=1)
        odds = images.confidence.clip(min=self._least) / rest.clip(min=self._least)
        return np.asarray(np.log(odds), np.float32)


def _mean_of_least(rows: NDArray[np.floating]) -> NDArray[np.floating]:
    count = min(NEIGHBOURS, rows.shape[1])
    return np.asarray(np.partition(rows, count - 1, axis=1)[:, :count].mean(axis=1))
