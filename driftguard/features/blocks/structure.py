"""Where the frame has edges and which way they run, whatever the light. It is kept as bytes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Chunk, FeatureBlock, Floats

EDGE_CELLS = 24
CELLS = 12
# A step of this much in log brightness counts as half an edge, and no step as more than one.
HALF_EDGE = 0.06
# Levels are stored as logarithms, in steps of 3%, from a tenth of a grey level up.
STEPS_PER_LOG, LEAST_LEVEL = 32, 0.1


class Structure(NamedTuple):
    """The block unpacked. The last three are logarithms of grey levels, (images, 12, 12)."""

    edges: NDArray[np.complex64]  # (images, 24, 24), at twice the gradient's angle
    brightness: Floats
    fine: Floats  # detail at a 96th of the frame
    coarse: Floats  # and at a 24th

    @classmethod
    def unpack(cls, block: NDArray[np.uint8]) -> "Structure":
        edges, levels = np.hsplit(block.astype(np.float32), [2 * EDGE_CELLS**2])
        parts = ((edges - 128) / 127).reshape(-1, 2, EDGE_CELLS, EDGE_CELLS)
        logs = levels.reshape(-1, 3, CELLS, CELLS) / STEPS_PER_LOG + np.float32(np.log(LEAST_LEVEL))
        return cls((parts[:, 0] + 1j * parts[:, 1]).astype(np.complex64), *logs.swapaxes(0, 1))


def measure_structure(outlines: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """From grey views (images, 96, 96) to the block."""
    # A few at a time stay in the processor's cache.
    few = np.array_split(outlines, -(-len(outlines) // 8))
    return np.vstack([_codes(views.astype(np.float32)) for views in few])


def _measure(chunk: Chunk) -> NDArray[np.uint8]:
    return measure_structure(chunk.stack.outline)


def _codes(luma: Floats) -> NDArray[np.uint8]:
    # The offset follows the exposure, so that only the noise of deep shadows is held down.
    offset = 3 + 0.15 * luma.mean(axis=(1, 2), keepdims=True)
    across, down = _steps(np.log(luma + offset))
    weight = 1 / (across**2 + down**2 + np.float32(HALF_EDGE**2))
    # With the angle doubled, an edge is the same whichever side of it is the brighter.
    edges = [(across**2 - down**2) * weight, 2 * across * down * weight]
    padded = _padded(luma)
    around = padded[:, :-2, 1:-1] + padded[:, 2:, 1:-1] + padded[:, 1:-1, :-2] + padded[:, 1:-1, 2:]
    levels = [luma, np.abs(luma - around / 4), np.hypot(*_steps(_pooled(luma, EDGE_CELLS)))]
    codes = [128 + 127 * _pooled(part, EDGE_CELLS) for part in edges]
    codes += [STEPS_PER_LOG * np.log1p(_pooled(level, CELLS) / LEAST_LEVEL) for level in levels]
    rows = np.hstack([code.reshape(len(luma), -1) for code in codes])
    return np.asarray(rows.round().clip(0, 255), np.uint8)


def _padded(maps: Floats) -> Floats:
    return np.pad(maps, ((0, 0), (1, 1), (1, 1)), mode="edge")


def _steps(maps: Floats) -> tuple[Floats, Floats]:
    padded = _padded(maps)
    return padded[:, 1:-1, 2:] - padded[:, 1:-1, :-2], padded[:, 2:, 1:-1] - padded[:, :-2, 1:-1]


def _pooled(maps: Floats, side: int) -> Floats:
    cell = maps.shape[-1] // side
    means = np.repeat(np.eye(side, dtype=np.float32) / cell, cell, axis=1)
    return np.asarray(means @ maps @ means.T)


BLOCK = FeatureBlock(
    name="structure",
    version=1,
    description="The scene's edges, which show covers, dirt and a moved camera",
    measure=_measure,
    tested=False,
)
