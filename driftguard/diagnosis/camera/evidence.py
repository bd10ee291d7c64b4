"""How likely each fault is in a window, against one set of healthy frames."""

from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from scipy.special import expit

from driftguard.diagnosis.camera.frames import Frames
from driftguard.diagnosis.camera.lookalikes import Healthy, Pairs, evenly
from driftguard.diagnosis.camera.network import KINDS, MOST_FRAMES, Reading, shipped_network
from driftguard.diagnosis.camera.symptoms import Symptoms
from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.traits import NEEDED_BLOCKS, Blocks, Floats, Rows
from driftguard.features.blocks import structure
from driftguard.stats.sample import Sample

# Kinds that are easily taken for each other, and so share their evidence.
_FAMILIES: tuple[tuple[CauseKind, ...], ...] = (
    ("blur", "resolution"),
    ("color", "channel_order"),
    ("moved", "orientation"),
)
# Lenses lose focus far more often than pipelines begin to enlarge, which training does not show.
RARITY_OF_ENLARGING, SURELY_ENLARGED = 0.1, 0.7
_STRUCTURE = structure.BLOCK.column


class Known:
    """Frames to compare with."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        self.outlined = _STRUCTURE in blocks
        self.healthy = cache(lambda outlined: Healthy(Frames.of(blocks, outlined)))

    @classmethod
    def of(cls, sample: Sample) -> "Known":
        read = sample.only({*NEEDED_BLOCKS, _STRUCTURE})
        return cls(read[evenly(np.arange(len(sample)))].blocks)

    def __add__(self, other: "Known") -> "Known":
        shared = self.blocks.keys() & other.blocks.keys()
        return Known({c: np.concatenate([self.blocks[c], other.blocks[c]]) for c in shared})


@dataclass(frozen=True)
class Evidence:
    now: Blocks
    known: Known
    correction: Floats | None  # of the logits for this camera, from `rehearse`

    @cached_property
    def frames(self) -> Frames:
        return Frames.of(self.now, self.known.outlined and _STRUCTURE in self.now)

    @property
    def healthy(self) -> Healthy:
        return self.known.healthy(self.frames.outlined)

    def of(self, kind: CauseKind) -> float:
        """The mean chance that a frame has this fault, or one that looks like it."""
        return float(self.by_frame(kind).mean())

    def by_frame(self, kind: CauseKind) -> Floats:
        columns = [KINDS.index(each) for each in family_of(kind)]
        return np.asarray(self._chances[:, columns].sum(axis=1).clip(max=1))

    def likeliest(self, kind: CauseKind) -> CauseKind:
        """Among those that look like it."""
        chances = dict(zip(KINDS, self._chances.mean(axis=0), strict=True))
        chances["resolution"] *= RARITY_OF_ENLARGING * (chances["resolution"] >= SURELY_ENLARGED)
        return max(family_of(kind), key=chances.__getitem__)

    @property
    def covered(self) -> Floats:
        return np.asarray(np.mean([reading.covered for reading in self._readings], axis=0))

    @cached_property
    def _groups(self) -> list[Rows]:
        return _interleaved(len(self.frames))

    @cached_property
    def _readings(self) -> list[Reading]:
        pairs = (Pairs(self.frames[rows], self.healthy) for rows in self._groups)
        return shipped_network().read([*map(Symptoms.of, pairs)])

    @cached_property
    def _chances(self) -> Floats:
        logits = np.empty((len(self.frames), len(KINDS)), np.float32)
        for rows, reading in zip(self._groups, self._readings, strict=True):
            logits[rows] = reading.logits
            if self.correction is not None:
                logits[rows] += with_bias(reading.features) @ self.correction
        return np.asarray(expit(logits))


def family_of(kind: CauseKind) -> tuple[CauseKind, ...]:
    return next((family for family in _FAMILIES if kind in family), (kind,))


def _interleaved(count: int) -> list[Rows]:
    """Groups of equal size that the network can take."""
    groups = -(-count // MOST_FRAMES)
    return [np.arange(first, count, groups) for first in range(groups)]


def with_bias(features: Floats) -> Floats:
    return np.column_stack([features, np.ones(len(features), np.float32)])
