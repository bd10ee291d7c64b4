"""Where in the frame a cover would best account for a batch."""

from collections.abc import Iterator
from itertools import product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from driftguard.diagnosis.batch.density import Densities, log_student
from driftguard.diagnosis.batch.imagining import Cover
from driftguard.diagnosis.batch.mixture import Discount, chances, gains
from driftguard.diagnosis.faults.specimens import COVER_SHADES
from driftguard.diagnosis.traits import Floats, flat
from driftguard.features.blocks.layout import GRIDS
from driftguard.stats.fits import Fits

SIDE = GRIDS["brightness"][0]
MAX_SHARE = 2 / 3
# Shade and opacity.
VEILS = (*product(COVER_SHADES, [0.95]), (COVER_SHADES[0], 0.55), (COVER_SHADES[-1], 0.55))
TOLERANCE = 5  # grey levels
# A cell counts as covered once that doubles the likelihood about three times over.
CELL_COST = 2
GROWTH_STEPS = 2
OPAQUE = 0.85

Areas = NDArray[np.bool_]


def _boxes() -> Iterator[Areas]:
    spans = [(s, s + n) for n in (1, 2, 3, 4, 6, SIDE) for s in range(0, SIDE - n + 1, 1 + n // 4)]
    for (top, bottom), (left, right) in product(spans, spans):
        box = np.zeros((SIDE, SIDE), bool)
        box[top:bottom, left:right] = True
        thin = min(bottom - top, right - left) == 1
        if box.mean() <= MAX_SHARE and (not thin or box.sum() in (1, SIDE)):
            yield box


BOXES = np.array(list(_boxes()))


class _Places:
    """Areas, each seen by its level, the level around it, and how much its cells differ."""

    def __init__(self, areas: Areas) -> None:
        self.near = ndimage.binary_dilation(areas, np.ones((1, 3, 3)))
        self._inside, self._ring = (
            (cells / cells.sum(axis=1, keepdims=True).clip(min=1)).astype(np.float32)
            for cells in (flat(areas), flat(self.near & ~areas))
        )

    def seen(self, cells: Floats, shade: float = 0, opacity: float = 0) -> Floats:
        """(areas, images, 3) in tolerances, with each area under a veil."""
        levels = flat(cells).T
        level = self._inside @ levels
        spread = (1 - opacity) * np.sqrt((self._inside @ levels**2 - level**2).clip(min=0))
        level += opacity * (shade - level)
        around = self._ring @ levels
        return np.stack([level / TOLERANCE, around / TOLERANCE, 3 * np.log(spread + 2)], axis=-1)


class _Veiled(NamedTuple):
    """How each place looks as it is, and then under each of `VEILS`."""

    means: Floats
    whitenings: Floats
    log_scales: Floats

    @classmethod
    def fit(cls, places: _Places, cells: Floats) -> "_Veiled":
        samples = np.stack([places.seen(cells, *veil) for veil in ((0, 0), *VEILS)])
        means = samples.mean(axis=2, keepdims=True)
        centred = samples - means
        roots = np.linalg.cholesky(centred.mT @ centred / len(cells) + np.eye(3, dtype=np.float32))
        return cls(means, np.linalg.inv(roots).mT, np.log(np.linalg.det(roots))[..., None])


class CoverSearch:
    def __init__(self, cells: Floats, fits: Fits, boxes: Areas = BOXES) -> None:
        self._cells, self._places = cells, _Places(boxes)
        self._veiled = fits.kept(_Veiled, lambda: _Veiled.fit(self._places, cells))
        self._discount = fits.kept(Discount, lambda: Discount.fit(self._undiscounted(cells)))

    def log_ratios(self, cells: Floats) -> Floats:
        """(images, veils times boxes)."""
        return self._discount(self._undiscounted(cells))

    def best(self, cells: Floats) -> Cover | None:
        ratios = self.log_ratios(cells)
        best = gains(ratios).argmax()
        veil, box = np.divmod(best, len(self._places.near))
        affected, near = chances(ratios[:, best]), self._places.near[box]
        cover = self._outlined(cells, affected, near, VEILS[veil][0])
        # The best box may be just the part of an opaque cover that stands out most.
        for _ in range(GROWTH_STEPS):
            near = near | ndimage.binary_dilation(cover.opacity > OPAQUE, np.ones((3, 3)))
            cover = self._outlined(cells, affected, near, cover.shade)
        return cover if cover.opacity.any() else None

    def _undiscounted(self, cells: Floats) -> Floats:
        means, whitenings, log_scales = self._veiled
        logs = log_student((self._places.seen(cells) - means) @ whitenings)
        logs -= log_scales
        return np.asarray((logs[1:] - logs[0]).reshape(-1, len(cells)).T)

    def _outlined(self, cells: Floats, affected: Floats, near: Areas, shade: float) -> Cover:
        """Cell by cell, the opacity under which the affected images are likeliest."""
        weights = (affected + 1e-9) / (affected + 1e-9).sum()
        mean = np.tensordot(weights, cells, 1)
        variance = np.tensordot(weights, np.square(cells - mean), 1)
        usual = self._cells.mean(axis=0)
        opacities = np.linspace(0, 1, 11, dtype=np.float32)[:, None, None, None]
        shades = np.clip(shade + np.arange(-32, 33, 8), 0, 255)[:, None, None]
        squares = variance + np.square(usual + opacities * (shades - usual) - mean)
        expected = (1 - opacities) ** 2 * self._cells.var(axis=0) + TOLERANCE**2
        surprise = affected.sum() * (squares / expected + np.log(expected)) / 2
        surprise[1:] += np.where(near, CELL_COST, np.inf)
        best = surprise.min(axis=0).sum(axis=(1, 2)).argmin()
        return Cover(opacities.ravel()[surprise[:, best].argmin(axis=0)], float(shades[best, 0, 0]))


class CoveredPlace:
    """Log ratios of a batch's images, by what is seen at one cover's place."""

    def __init__(self, cover: Cover, usual: Floats, batch: Floats) -> None:
        self._place = _Places(cover.area[None])
        self._usual, self._batch = (self._place.seen(cells)[0] for cells in (usual, batch))

    def log_ratios(self, faulty: Floats) -> Floats:
        """Between the usual images and these imagined ones."""
        samples = np.stack([self._usual, self._place.seen(faulty)[0]])
        densities = Densities.fit(samples, len(faulty), ridge=1)
        discount = Discount.fit(np.diff(densities.log(self._usual)))
        return discount(np.diff(densities.log(self._batch)))[:, 0]
