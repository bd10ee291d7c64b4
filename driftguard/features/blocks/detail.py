"""Sharpness, noise, compression and size, from native patches that reach from edge to edge."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Chunk, FeatureBlock, Floats
from driftguard.features.blocks.tone import LUMA
from driftguard.features.views import BLOCK_SIDE, BLOCKS_PER_SIDE, JPEG_GRID

# Each measure's tolerance: in natural logarithms, but for the two shares.
DETAIL = {
    **{f"band_{band}": 0.04 for band in range(6)},
    **{f"falloff_{band}": 0.03 for band in range(5)},
    "sharpness": 0.03,
    "noise_floor": 0.04,
    "finest_edges": 0.04,
    "blockiness": 0.02,
    "empty_middle_share": 0.01,
    "empty_high_share": 0.01,
    "fine_direction": 0.02,
    "coarse_direction": 0.02,
    "log_width": 0.005,
    "log_height": 0.005,
    "log_aspect": 0.005,
    "ripple_2": 0.1,
    "ripple_3_to_4": 0.1,
    "ripple_5_to_6": 0.1,
    "ripple_8": 0.1,
}

_DCT_1D = np.cos(np.pi * np.outer(range(JPEG_GRID), np.arange(JPEG_GRID) + 0.5) / JPEG_GRID)
_DCT_1D /= np.linalg.norm(_DCT_1D, axis=1, keepdims=True)
DCT = np.kron(_DCT_1D, _DCT_1D).T.astype(np.float32, order="C")
_ROW, _COLUMN = np.divmod(np.arange(JPEG_GRID**2), JPEG_GRID)
_BAND = np.digitize(np.hypot(_ROW, _COLUMN), [0.5, 1.5, 2.9, 4.3, 5.7, 7.2]) - 1
_GROUPS = np.array([*(band == _BAND for band in range(6)), _COLUMN > _ROW, _ROW > _COLUMN])
AVERAGE_BY_GROUP = (_GROUPS / _GROUPS.sum(axis=1, keepdims=True)).T.astype(np.float32)
ROUNDING_VARIANCE = np.float32(1 / 12)
# Beyond this many grey levels a difference is an edge, which would drown any ripple.
RIPPLE_CAP = 12
# The orders of difference in which each is looked for, and its periods in pixels.
RIPPLES = {
    "ripple_2": ((1, 3), (2,)),
    "ripple_3_to_4": ((2,), (2.5, 3, 3.5, 4)),
    "ripple_5_to_6": ((2,), (5, 6)),
    "ripple_8": ((3,), (JPEG_GRID,)),
}


def thumbnail_luma(chunk: Chunk) -> Floats:
    red, green, blue = np.moveaxis(chunk.stack.thumbnail, -1, 0)
    luma: Floats = red * LUMA[0] + green * LUMA[1] + blue * LUMA[2]
    return luma


def sharpness_map(chunk: Chunk) -> Floats:
    return chunk.shared(_spectra)[1]


def _measure(chunk: Chunk) -> Floats:
    luma = chunk.shared(thumbnail_luma)
    sizes = np.log(np.stack([chunk.stack.width, chunk.stack.height], axis=1))
    detail = {
        **chunk.shared(_spectra)[0],
        **_ripples(chunk.stack.blocks),
        "coarse_direction": _log_step(luma, axis=2) - _log_step(luma, axis=1),
        "log_width": sizes[:, 0],
        "log_height": sizes[:, 1],
        "log_aspect": sizes[:, 0] - sizes[:, 1],
    }
    return np.stack([detail[name] for name in DETAIL], axis=1, dtype=np.float32)


def _spectra(chunk: Chunk) -> tuple[dict[str, NDArray[np.floating]], Floats]:
    """Measures from the spectra of JPEG-aligned 8x8 cells, and a map of their sharpness."""
    mosaics = chunk.stack.blocks
    count, side = len(mosaics), BLOCKS_PER_SIDE * BLOCK_SIDE // JPEG_GRID
    lines = mosaics.view(np.uint64).reshape(count, side, JPEG_GRID, side)  # each of one cell
    cells = np.ascontiguousarray(lines.swapaxes(2, 3)).view(np.uint8)
    # In products this small, BLAS starts no threads of its own to spin beside the workers.
    spectra = cells.reshape(-1, 32, JPEG_GRID**2).astype(np.float32) @ DCT
    power = np.square(spectra).reshape(count, side**2, -1)
    log_amplitude = np.log(power @ AVERAGE_BY_GROUP + ROUNDING_VARIANCE) / 2
    # (images, 8, cells): six bands from coarse to fine, then across and down.
    by_group = np.ascontiguousarray(log_amplitude.swapaxes(1, 2))
    level = by_group.mean(axis=2)
    ordered = np.sort(by_group[:, :6], axis=2)
    # Blur shows on edges; flat cells have nothing to lose.
    edges = ordered[:, :, -(side**2) // 8 :].mean(axis=2)
    empty = ((power < 0.5).astype(np.float32) @ AVERAGE_BY_GROUP).mean(axis=1)
    return {
        **{f"band_{band}": level[:, band] for band in range(6)},
        **{f"falloff_{band}": edges[:, band + 1] - edges[:, band] for band in range(5)},
        "sharpness": edges[:, 3] - edges[:, 0],
        "noise_floor": ordered[:, 4:, : side**2 // 4].mean(axis=(1, 2)),
        "finest_edges": edges[:, 5],
        "blockiness": _blockiness(mosaics),
        "empty_middle_share": empty[:, 2],
        "empty_high_share": empty[:, 4],
        "fine_direction": level[:, 6] - level[:, 7],
    }, by_group[:, 3].reshape(count, side, side)


def _blockiness(mosaics: NDArray[np.uint8]) -> Floats:
    """Steps across the JPEG grid, against the steps two pixels to either side of it."""
    steps = 0.0
    for lines in (mosaics, mosaics.swapaxes(1, 2)):
        before, after = (
            np.stack([lines[:, start + shift :: BLOCK_SIDE] for start in (7, 5, 9)])
            for shift in (0, 1)
        )
        size = np.sqrt(np.abs(after.astype(np.float32, order="C") - before))
        steps = steps + size.reshape(3, len(mosaics), -1).mean(axis=2)
    across, left, right = np.add(steps, 0.1)
    ratio: Floats = 2 * np.log(2 * across / (left + right))
    return ratio


def _ripples(mosaics: NDArray[np.uint8]) -> dict[str, NDArray[np.floating]]:
    """How strongly roughness comes and goes from line to line, by period in pixels.

    Enlarging by a factor leaves a ripple of that period, JPEG leaves one of 8, and a lens none.
    """
    count, side = mosaics.shape[:2]
    # Every third pixel of each line, laid out so that all the work runs along whole rows.
    both = (mosaics[:, :, ::3], mosaics[:, ::3].swapaxes(1, 2))
    steps = np.empty((BLOCK_SIDE, count, 2, BLOCKS_PER_SIDE, len(range(0, side, 3))), np.int16)
    for direction, lines in enumerate(both):
        steps[:, :, direction] = np.moveaxis(
            lines.reshape(count, BLOCKS_PER_SIDE, BLOCK_SIDE, -1), 2, 0
        )
    cap = np.full(steps.shape[1:], RIPPLE_CAP, np.int16)
    roughness = []
    for _ in range(3):
        steps = np.diff(steps, axis=0)
        size = np.abs(steps)
        mean = np.einsum("...i->...", np.minimum(size, cap, out=size)) / np.float32(steps.shape[-1])
        roughness.append(np.log(mean + 0.2).reshape(len(steps), count, -1).transpose(1, 2, 0))
    return {
        name: np.max([_ripple(roughness[order - 1], periods) for order in orders], axis=0)
        for name, (orders, periods) in RIPPLES.items()
    }


def _ripple(roughness: NDArray[np.floating], periods: tuple[float, ...]) -> NDArray[np.floating]:
    """Of the strongest period in the median strip. `roughness` is (images, strips, lines)."""
    amplitudes = np.abs(roughness @ waves(roughness.shape[2], periods))
    medians = np.sort(amplitudes, axis=1)[:, BLOCKS_PER_SIDE]
    strongest: NDArray[np.floating] = np.log(medians.max(axis=1) + 0.01)
    return strongest


@cache
def waves(count: int, periods: tuple[float, ...]) -> NDArray[np.complex64]:
    """(lines, periods)."""
    lines = np.arange(count) - (count - 1) / 2
    plain = np.exp(2j * np.pi * lines[:, None] / periods) / count
    # A strip's level and slope are no ripple.
    plain -= plain.mean(axis=0) + np.outer(lines, lines @ plain) / (lines @ lines)
    return np.asarray(plain, np.complex64)


def _log_step(luma: Floats, axis: int) -> Floats:
    step: Floats = np.log(np.abs(np.diff(luma, axis=axis)).mean(axis=(1, 2)) + 0.1)
    return step


BLOCK = FeatureBlock(
    name="detail",
    version=1,
    description="Sharpness, noise, compression and image size",
    measure=_measure,
    tolerance=list(DETAIL.values()),
    singly="one_measure",
)
