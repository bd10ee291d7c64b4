"""How much of a fault each image of a batch shows, and where."""

from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.traits import AT, NEEDED_BLOCKS, Blocks, Floats, traits_of
from driftguard.features.blocks import layout
from driftguard.features.scores import Scores
from driftguard.features.views import Area

MAP_SIDE = layout.GRIDS["brightness"][0]
# The trait that a kind acts on, and which way; 0 for whichever way the batch has moved.
_SYMPTOMS: dict[CauseKind, tuple[str, int]] = {
    "blur": ("sharpness", -1),
    "noise": ("noise_floor", 0),
    "compression": ("blockiness", 0),
    "resolution": ("log_width", 0),
    "darker": ("brightness", -1),
    "brighter": ("brightness", 1),
    "contrast": ("log_contrast", 0),
    "blank": ("log_contrast", -1),
}
_TINTS = [AT["red_tint"], AT["blue_tint"]]
_TRAIT_TOLERANCE = 0.02
# In the reference's standard deviations. A clean batch seldom reaches either.
_ODD_BATCH, _ODD_IMAGE = 0.5, 5.0
_CHANCE_OF_A_PLACE = 1.5  # its change has no sign, and is the largest of several


class Affected:
    def __init__(self, reference: Blocks) -> None:
        self._reference = reference

    def by(self, kind: CauseKind | None, batch: Scores) -> Floats | None:
        """For each image, in the reference's standard deviations; None where nothing tells."""
        if kind is None or (moves := self._moves(batch)) is None:
            return None
        return self._by(kind, batch, moves)

    def _by(self, kind: CauseKind, batch: Scores, moves: Floats) -> Floats | None:
        if kind in ("obstruction", "moved"):
            maps = self._change_maps(batch.table.block("layout"))
            where = _spot(self.change_map(batch)) if kind == "obstruction" else ...
            return np.asarray(maps.transpose(1, 2, 0)[where].reshape(-1, len(batch)).mean(axis=0))
        if kind in ("color", "channel_order"):
            way = moves[:, _TINTS].mean(axis=0)
            return np.asarray(moves[:, _TINTS] @ way / (np.linalg.norm(way) or 1))
        if kind not in _SYMPTOMS:
            return None
        enlarged_again = kind == "resolution" and np.abs(moves[:, AT["log_width"]]).max() < 1
        trait, sign = _SYMPTOMS["blur" if enlarged_again else kind]
        move = moves[:, AT[trait]]
        return np.asarray(move * (sign or np.sign(move.mean()) or 1))

    def suspects(self, batch: Scores) -> list[int]:
        """Before any verdict: the worst image by each of the faults that the batch hints at."""
        if (moves := self._moves(batch)) is None:
            return []
        hints, odd_batch = [], max(_ODD_BATCH, 3 / np.sqrt(len(batch)))
        kinds: list[CauseKind] = [*_SYMPTOMS, "color", "obstruction"]
        for kind in kinds:
            if (extent := self._by(kind, batch, moves)) is not None:
                extent = extent - _CHANCE_OF_A_PLACE * (kind == "obstruction")
                oddness = max(extent.mean() / odd_batch, extent.max() / _ODD_IMAGE)
                hints.append((oddness, int(extent.argmax())))
        return [*dict.fromkeys(row for odd, row in sorted(hints, reverse=True) if odd > 1)]

    def change_map(self, batch: Scores) -> NDArray[np.float64]:
        """(8, 8): how far the batch's mean has moved, by the measure that moved most."""
        mean = batch.table.block("layout").mean(axis=0, keepdims=True)
        return np.asarray(self._change_maps(mean)[0], np.float64)

    def _change_maps(self, layouts: Floats) -> Floats:
        middle, spread = self._usual_layout
        moves = np.abs(layouts - middle) / spread
        maps = [
            np.kron(layout.grid(moves, name), np.ones((MAP_SIDE // side,) * 2))
            for name, (side, _) in layout.GRIDS.items()
        ]
        return np.asarray(np.max(maps, axis=0))

    def _moves(self, batch: Scores) -> Floats | None:
        if not all(name in self._reference and name in batch.table for name in NEEDED_BLOCKS):
            return None
        middle, spread = self._usual_traits
        traits = traits_of({name: batch.table.block(name) for name in NEEDED_BLOCKS})
        return (traits - middle) / spread

    @cached_property
    def _usual_layout(self) -> tuple[Floats, Floats]:
        usual = self._reference["layout"]
        return usual.mean(axis=0), usual.std(axis=0) + layout.BLOCK.tolerances(usual)

    @cached_property
    def _usual_traits(self) -> tuple[Floats, Floats]:
        traits = traits_of(self._reference)
        return np.median(traits, axis=0), traits.std(axis=0) + _TRAIT_TOLERANCE


def changed_area(change_map: NDArray[np.float64]) -> Area:
    rows, columns = np.nonzero(_spot(change_map))
    left, top, right, bottom = (
        float(line / MAP_SIDE)
        for line in (columns.min(), rows.min(), columns.max() + 1, rows.max() + 1)
    )
    return left, top, right, bottom


def _spot(change_map: NDArray[np.float64]) -> NDArray[np.bool_]:
    """The cells around the largest change."""
    from scipy.ndimage import label

    change = np.abs(change_map)
    patches = label(change >= 0.4 * change.max())[0]
    return np.asarray(patches == patches.flat[change.argmax()])
