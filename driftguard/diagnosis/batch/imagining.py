"""Rehearsal without pixels: the measures that images would have under a fault."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis.batch.effects import effects
from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.faults.specimens import COVERS, SPECIMENS
from driftguard.diagnosis.traits import AT, DARK, Blocks, Floats, Rows, pattern, traits_of
from driftguard.diagnosis.turns import TURNS, Turn
from driftguard.features.blocks.layout import grid

# A real fault lies between two specimens in strength.
STRENGTH_SD = 0.15

_TINTS = [AT[f"{where}{hue}_tint"] for where in ("", "highlight_") for hue in ("red", "blue")]
_DIRECTIONS = [AT[name] for name in ("fine_direction", "coarse_direction", "log_aspect")]
_SIDES = [AT["log_width"], AT["log_height"]]
_KINDS = [specimen.kind for specimen in SPECIMENS]


class Images(NamedTuple):
    traits: Floats  # (images, TRAITS)
    cells: Floats  # (images, 8, 8) of brightness, in grey levels
    maps: Floats  # (images, 3, 4, 4): sharpness, and the red and blue tints

    @classmethod
    def of(cls, blocks: Blocks) -> "Images":
        cells, sharpness, red, blue = (
            grid(blocks["layout"], name)
            for name in ("brightness", "sharpness", "red_cast", "blue_cast")
        )
        level = cells.reshape(-1, 4, 2, 4, 2).mean(axis=(2, 4)) + DARK
        return cls(traits_of(blocks), cells, np.stack([sharpness, red / level, blue / level], 1))

    def take(self, rows: Rows) -> "Images":
        return Images(self.traits[rows], self.cells[rows], self.maps[rows])


class Cover(NamedTuple):
    opacity: Floats  # (8, 8)
    shade: float

    @property
    def area(self) -> NDArray[np.bool_]:
        return np.asarray(self.opacity >= 0.6 * self.opacity.max())


class Hypothesis(NamedTuple):
    kind: CauseKind
    specimen: int | None = None  # its row in SPECIMENS
    resaved: bool = False  # by the source's own encoder, if it has one
    turn: str | None = None
    cover: Cover | None = None
    strength: float = 1  # against the specimen's

    @property
    def rearranges(self) -> bool:
        return self.kind in ("orientation", "channel_order")


_PLAIN = tuple(
    Hypothesis(kind, row)
    for row, kind in enumerate(_KINDS)
    if kind not in ("obstruction", "orientation")
)
WHOLE_FRAME = (*_PLAIN, *(h._replace(resaved=True) for h in _PLAIN if h.kind != "compression"))
REARRANGEMENTS = (
    Hypothesis("channel_order"),
    *(Hypothesis("orientation", turn=name) for name in TURNS),
    *(
        Hypothesis("orientation", _KINDS.index("orientation") + axes, turn=name)
        for name, turn in TURNS.items()
        for axes in range(turn.flips_rows + turn.flips_columns)
    ),
)


def covering(cover: Cover) -> Hypothesis:
    """With the specimen that is most like it, for what it does to the traits."""
    share = cover.opacity.mean()
    soft = np.square(cover.opacity).mean() < 0.7 * share
    unlike = [
        abs(shade - cover.shade) / 50 + abs(np.log(size / share)) + ((rim > 0.1) != soft)
        for shade, size, rim in COVERS
    ]
    row = _KINDS.index("obstruction") + int(np.argmin(unlike))
    return Hypothesis("obstruction", row, cover=cover)


def imagined(images: Images, fault: Hypothesis) -> Images:
    if fault.kind == "channel_order":
        return _swapped(images)
    traits = imagined_traits(images.traits, fault)
    if fault.turn:
        return _turned(images._replace(traits=traits), TURNS[fault.turn])
    if fault.cover:
        cells = images.cells + fault.cover.opacity * (fault.cover.shade - images.cells)
    else:  # the rest hardly change what is where
        level, contrast = np.exp(
            traits[:, [AT["brightness"], AT["coarse_contrast"]], None, None]
        ).swapaxes(0, 1)
        cells = level - DARK + contrast * pattern(images.cells)
    return Images(traits, cells, images.maps)


def imagined_traits(traits: Floats, fault: Hypothesis, distinct: int | None = None) -> Floats:
    """Scattered by as much as the prediction may be off. The rows repeat after `distinct`."""
    if fault.specimen is None:
        return traits
    rows = np.arange(len(traits)) % (distinct or len(traits))
    change, error = (
        e[rows]
        for e in _effects(
            traits[:distinct].astype(np.float32).tobytes(), fault.specimen, fault.resaved
        )
    )
    own, stronger, shuffled = _draws(fault.kind, traits.shape)
    strength = fault.strength + STRENGTH_SD * stronger
    # Errors go together much as the traits themselves do.
    others = (traits + change)[shuffled]
    shared = (others - others.mean(axis=0)) / (others.std(axis=0) + 0.01)
    return np.asarray(traits + strength * change + error * (shared + own / 2))


@lru_cache(maxsize=8)
def _effects(traits: bytes, specimen: int, resaved: bool) -> tuple[Floats, Floats]:
    """A search tries each specimen at several strengths, and beneath several others."""
    return effects(np.frombuffer(traits, np.float32).reshape(-1, len(AT)), specimen, resaved)


@lru_cache
def _draws(kind: CauseKind, shape: tuple[int, ...]) -> tuple[Floats, Floats, Rows]:
    """Faults of one kind share them, so that chance favours none."""
    rng = np.random.default_rng(_KINDS.index(kind))
    own = rng.standard_normal(shape, np.float32)
    return own, rng.standard_normal((len(own), 1), np.float32), rng.permutation(len(own))


def _turned(images: Images, turn: Turn) -> Images:
    traits = images.traits.copy()
    if turn.transposes:
        traits[:, _DIRECTIONS] *= -1
        traits[:, _SIDES] = traits[:, _SIDES[::-1]]
    return Images(traits, turn.applied(images.cells), turn.applied(images.maps))


def _swapped(images: Images) -> Images:
    traits = images.traits.copy()
    traits[:, _TINTS] = traits[:, np.take(_TINTS, [1, 0, 3, 2])]
    return Images(traits, images.cells, images.maps[:, [0, 2, 1]])
