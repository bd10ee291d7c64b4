"""A batch beside the reference: what moved beyond chance, and in which images."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import xlogy

from driftguard.diagnosis.cause import Cause, CauseKind
from driftguard.diagnosis.traits import SAME_IN_ANY_LIGHT, Floats, Traits
from driftguard.stats.sample import Rows

# Dozens of traits are looked at, so chance gets a wide berth.
MIN_Z = 3.5
MIN_LOG_LIKELIHOOD_RATIO = 10
# In the reference's standard deviations. Other subjects move a trait by less all the time.
MIN_EFFECT = 0.6
# Images are singled out only where they are this many times as common as in the reference.
MIN_LIFT = 4
# From here on, the others cannot be told from the mildest of the affected.
WHOLE_BATCH = 0.75
MAX_CUTS = 64
# Where the reference varies over time, all but this share at either end is normal.
RARE = 0.02


class Symptom(NamedTuple):
    """One number an image, which a fault raises."""

    reference: Floats
    batch: Floats


@dataclass(frozen=True)
class Shift:
    reference: Traits
    now: Traits
    batch_size: int  # `now` and the images left out of it, such as blank ones
    independence: float  # how many independent images each one is worth
    lookalikes: Rows | None  # (images, few) reference rows, where the reference varies over time
    share: float | None = None  # of the batch that is affected, where images can be told apart
    whole: "Shift | None" = None  # that these images were singled out from

    @cached_property
    def usual(self) -> Traits:
        """What these images would look like without a fault."""
        if self.lookalikes is None:
            return self.reference
        return self.reference.take(self.lookalikes.ravel())

    @cached_property
    def chance(self) -> float:
        """The standard error of a change in a mean, in the reference's standard deviations."""
        independent = max(1.0, len(self.now) * self.independence)
        return float(np.sqrt(1 / independent + 1 / len(self.reference)))

    @property
    def part(self) -> float:
        """These images as a share of those that they were singled out from."""
        return len(self.now) / len(self.whole.now) if self.whole else 1

    @property
    def is_most(self) -> bool:
        """Whether most of the batch clearly has the symptom."""
        return self.share is not None and self.share > 0.5

    @property
    def extent(self) -> str:
        if self.share is None:
            return "across the batch"
        if self.share == 1:
            return "in all of the images"
        step = 1 if self.share < 0.1 or self.share > 0.95 else 5
        return f"in about {max(1, step * round(100 * self.share / step))}% of the images"

    def before(self, name: str) -> float:
        return self.usual.mean(name)

    def after(self, name: str) -> float:
        return self.now.mean(name)

    def change(self, name: str) -> float:
        return self.after(name) - self.before(name)

    def real_change(self, name: str) -> float:
        """The change in a trait, or zero if chance or everyday variety could have made it."""
        change = self.change(name)
        needed = max(MIN_EFFECT, MIN_Z * self.chance) * self.reference[name].std()
        if abs(change) <= needed:
            return 0.0
        # Images picked for a symptom may just be one of several subjects. Then the others have
        # moved the opposite way, and the batch as a whole not at all.
        if self.whole and self.whole.change(name) / change < self.part / 4:
            return 0.0
        if self.lookalikes is not None and name not in SAME_IN_ANY_LIGHT:
            # The reference may have seen this subject only by night, and others by day.
            low, high = np.quantile(self.reference[name], [RARE, 1 - RARE])
            return 0.0 if low <= self.after(name) <= high else change
        return change

    def maps(self, name: str) -> tuple[Floats, Floats]:
        """The mean map before and after."""
        return self.usual[name].mean(axis=0), self.now[name].mean(axis=0)

    def rising(self, *names: str) -> list[Symptom]:
        return [Symptom(self.reference[name], self.now[name]) for name in names]

    def falling(self, *names: str) -> list[Symptom]:
        return [Symptom(-self.reference[name], -self.now[name]) for name in names]

    def moving(self, *names: str) -> list[Symptom]:
        return self.rising(*names) + self.falling(*names)

    def focus(self, symptoms: list[Symptom], margin: float) -> "Shift":
        """Only the images with the clearest symptom, or all if none stands out by `margin`."""
        evidence, shares = _excess(symptoms, margin, self.independence)
        clearest = evidence.argmax()
        if evidence[clearest] < MIN_LOG_LIKELIHOOD_RATIO:
            return self
        share = float(shares[clearest])
        count = max(1, round(share * len(self.now)))
        worst = np.argsort(-symptoms[clearest].batch, kind="stable")[:count]
        affected = self if share >= WHOLE_BATCH else self._single_out(worst)
        return replace(affected, share=count / self.batch_size)

    def _single_out(self, rows: Rows) -> "Shift":
        lookalikes = None if self.lookalikes is None else self.lookalikes[rows]
        return replace(self, now=self.now.take(rows), lookalikes=lookalikes, whole=self)


class Finding(NamedTuple):
    kind: CauseKind
    message: str
    severity: float  # 1 is about where anybody would notice
    images: Shift

    @property
    def cause(self) -> Cause:
        return Cause(self.kind, self.message)


def _excess(symptoms: list[Symptom], margin: float, independence: float) -> tuple[Floats, Floats]:
    """By symptom: the evidence of too many high values in the batch, and the share in excess."""
    tails = []
    for symptom in symptoms:
        reference, batch = np.sort(symptom.reference), np.sort(symptom.batch)
        cuts = batch[:: -(-len(batch) // MAX_CUTS)]
        below = batch.searchsorted(cuts), reference.searchsorted(cuts - margin)
        tails.append((1 - below[0] / len(batch), 1 - below[1] / len(reference)))
    seen, expected = np.array(tails).swapaxes(0, 1)
    count = len(batch) * independence
    pooled = (count * seen + len(reference) * expected) / (count + len(reference))
    evidence = (
        (count + len(reference)) * _entropy(pooled)
        - count * _entropy(seen)
        - len(reference) * _entropy(expected)
    )
    # A high cut misses mild cases and a low one is noisy: take the best assured estimate.
    clear = (1 - expected).clip(min=1e-6)
    shares = (seen - expected) / clear
    errors = np.sqrt((seen * (1 - seen) + expected) / len(batch)) / clear
    best = np.argmax(shares - 1.5 * errors, axis=1)
    return (evidence * (seen >= MIN_LIFT * expected)).max(axis=1), shares[
        np.arange(len(best)), best
    ]


def _entropy(share: Floats) -> Floats:
    share = share.clip(0, 1)
    nats: Floats = -xlogy(share, share) - xlogy(1 - share, 1 - share)
    return nats
