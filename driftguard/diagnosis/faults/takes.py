"""Random mixtures of faults and harmless changes, for a classifier to learn from."""

from typing import NamedTuple

import numpy as np
from PIL import Image

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.faults import FAULTS, with_fault
from driftguard.diagnosis.faults.harmless import HARMLESS
from driftguard.diagnosis.faults.painting import Random

# An image has at most one of each.
_EXCLUSIVE: tuple[tuple[CauseKind, ...], ...] = (
    ("blur", "resolution"),
    ("noise",),
    ("compression",),
    ("darker", "brighter"),
    ("contrast",),
    ("color", "channel_order"),
    ("obstruction",),
    ("moved", "orientation"),
)
_FREQUENCIES = np.array([form.frequency for form in FAULTS.values()])


class Take(NamedTuple):
    """What is done to some frames."""

    harmless: int | None
    strengths: dict[str, float]  # by name in FAULTS, and in that order
    seed: int

    @classmethod
    def draw(cls, rng: Random, faults: int, harmless_share: float) -> "Take":
        picked = rng.choice(list(FAULTS), faults, p=_FREQUENCIES / _FREQUENCIES.sum())
        names = {_rivals_of(FAULTS[name].kind): name for name in picked}.values()
        return cls(
            int(rng.integers(len(HARMLESS))) if rng.random() < harmless_share else None,
            {name: rng.random() ** 1.3 for name in FAULTS if name in names},
            int(rng.integers(2**31)),
        )

    def apply(self, image: Image.Image) -> tuple[Image.Image, set[CauseKind]]:
        """The changed image, and the kinds of fault that left a mark on it."""
        if self.harmless is not None:
            rng = np.random.default_rng(self.seed)
            image = HARMLESS[self.harmless](image, rng.random(), rng)
        kinds = set()
        for step, (name, strength) in enumerate(self.strengths.items(), 1):
            before, image = image, with_fault(image, name, strength, self.seed + step)
            if image.tobytes() != before.tobytes():  # grey has no channels to swap
                kinds.add(FAULTS[name].kind)
        return image, kinds


def _rivals_of(kind: CauseKind) -> tuple[CauseKind, ...]:
    return next(family for family in _EXCLUSIVE if kind in family)
