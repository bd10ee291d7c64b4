"""Brightness, colour and sharpness on coarse grids over the frame."""

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Chunk, FeatureBlock, Floats
from driftguard.features.blocks.detail import sharpness_map, thumbnail_luma

# Row-major grids over the frame: name: (cells a side, tolerance).
GRIDS = {
    "brightness": (8, 2.0),
    "red_cast": (4, 0.7),
    "blue_cast": (4, 0.7),
    "sharpness": (4, 0.05),
}


def grid(layout: NDArray[np.floating], name: str) -> NDArray[np.floating]:
    """One grid of a layout block (..., measures), as (..., side, side)."""
    sizes = [side**2 for side, _ in GRIDS.values()]
    grids: list[NDArray[np.floating]] = np.split(layout, np.cumsum(sizes)[:-1], axis=-1)
    return grids[list(GRIDS).index(name)].reshape(*layout.shape[:-1], GRIDS[name][0], -1)


def _measure(chunk: Chunk) -> Floats:
    thumbnails = chunk.stack.thumbnail.astype(np.float32)
    red, green, blue = np.moveaxis(thumbnails, -1, 0)
    maps = {
        "brightness": chunk.shared(thumbnail_luma),
        "red_cast": red - green,
        "blue_cast": blue - green,
        "sharpness": sharpness_map(chunk),
    }
    return np.hstack([_pooled(maps[name], side) for name, (side, _) in GRIDS.items()])


def _pooled(maps: Floats, side: int) -> Floats:
    cell = maps.shape[-1] // side
    pooled: Floats = maps.reshape(-1, side, cell, side, cell).mean(axis=2).mean(axis=3)
    return pooled.reshape(len(maps), -1)


BLOCK = FeatureBlock(
    name="layout",
    version=1,
    description="Brightness, colour and sharpness across the frame",
    measure=_measure,
    tolerance=np.concatenate([np.full(side**2, tolerance) for side, tolerance in GRIDS.values()]),
    singly="one_place",
)
