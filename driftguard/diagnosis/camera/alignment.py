"""Whether an image matches the usual view better once it is shifted, tilted, zoomed or turned."""

from functools import cache
from typing import NamedTuple

import numpy as np
from scipy import fft, ndimage, sparse

from driftguard.diagnosis.camera.frames import Edges, Frames, outline_of, unit
from driftguard.diagnosis.camera.lookalikes import Healthy
from driftguard.diagnosis.traits import Floats, flat
from driftguard.diagnosis.turns import TURNS, Turn
from driftguard.features.blocks.structure import EDGE_CELLS

PADDED = 32  # leaves room for shifts of up to a third of the frame
TILTS = (0, -4, 4, -8, 8, -13, 13)  # degrees, anticlockwise
FIXED_VIEW, STANDING = 0.25, 0.6  # correlations between frames
WARPS = (*((tilt, zoom) for zoom in (1, 1.15) for tilt in TILTS), (0, 1.35), (0, 1.7))


class Alignment(NamedTuple):
    """Correlations between the edges now and the usual ones."""

    by_shift: Floats  # (images, 32, 32), with no shift at [0, 0] and negative ones at the far end
    by_warp: Floats  # (images, WARPS)

    @classmethod
    def between(cls, now: Edges, usual: Edges) -> "Alignment":
        now, usual = landmarks(now), landmarks(usual)
        spectra = [fft.fft2(edges, (PADDED, PADDED)) for edges in (now, usual)]
        by_shift = fft.ifft2(spectra[0] * spectra[1].conj()).real
        warped = (_warping() @ flat(usual).T).reshape(len(WARPS), -1, len(usual))
        lengths = np.sqrt(np.square(warped.real).sum(axis=1) + np.square(warped.imag).sum(axis=1))
        products = (warped * flat(now).T.conj()).sum(axis=1).real
        return cls(by_shift, (products / (lengths + 0.01)).T)

    def best_shifts(self) -> tuple[Floats, Floats]:
        """The best correlation of any shift at all, and that shift as (down, across) shares."""
        shifted = flat(self.by_shift)[:, 1:]
        cells = np.column_stack(np.divmod(shifted.argmax(axis=1) + 1, PADDED))
        return shifted.max(axis=1), ((cells + PADDED // 2) % PADDED - PADDED // 2) / EDGE_CELLS


def has_fixed_view(frames: Frames) -> bool:
    """Whether frames that are far apart in time have their edges in the same places."""
    # Not the median, because a night may have nothing in common with a day.
    return bool(np.quantile(_likeness(frames, least_gap=len(frames) / 8), 0.75) > FIXED_VIEW)


def stands_still(frames: Frames) -> bool:
    """Of a vehicle. A cover's own outline is too little to make it seem so."""
    return len(frames) < 2 or bool(np.median(_likeness(frames, least_gap=0)) > STANDING)


def _likeness(frames: Frames, least_gap: float) -> Floats:
    outlines, steps = outline_of(landmarks(frames.edges)), np.arange(len(frames))
    return np.asarray((outlines @ outlines.T)[np.abs(steps - steps[:, None]) > least_gap])


def turn_fits(now: Frames, healthy: Healthy) -> Floats:
    """(3, frames, 1 + TURNS): how well frames fit as they are, and with each turn undone.

    By the edges of the most alike healthy frame, by the mean edges, and by the usual maps.
    """
    fits = []
    for turn in (Turn(False, False, False), *TURNS.values()):
        outline = outline_of(turn.undone(now.edges))
        gaps = np.abs(turn.undone(now.patterns) - healthy.pattern_range[1])[:, :3]
        misfit = (gaps / (healthy.pattern_spread[:3] + 0.1)).clip(max=3).mean(axis=(1, 2, 3))
        best = (outline @ healthy.frames.outline.T).max(axis=1)
        fits.append([best, outline @ healthy.mean.outline[0], -misfit / 3])
    return np.moveaxis(np.array(fits), 0, -1)


def landmarks(edges: Edges) -> Edges:
    """Edges less those around them, at unit length: a texture that fills the frame pins nothing."""
    smoothing = _smoothing()
    return unit(flat(edges - smoothing @ edges @ smoothing.T)).reshape(edges.shape)


@cache
def _smoothing() -> Floats:
    weights: Floats = ndimage.gaussian_filter1d(np.eye(EDGE_CELLS, dtype=np.float32), 2, axis=0)
    return weights


@cache
def _warping() -> sparse.csr_array:
    """All of `WARPS` as one matrix over the cells."""
    steps = np.arange(EDGE_CELLS) - (EDGE_CELLS - 1) / 2
    places = (steps + 1j * steps[:, None]).ravel()
    parts = []
    for tilt, zoom in WARPS:
        spin = np.exp(1j * np.radians(tilt))
        source = places * spin / zoom
        down, across = (
            (1 - np.abs(axis[:, None] - steps)).clip(min=0) for axis in (source.imag, source.real)
        )
        weights = sparse.csr_array(flat(down[:, :, None] * across[:, None]))
        parts.append(weights * spin.conj() ** 2)
    return sparse.vstack(parts, format="csr", dtype=np.complex64)
