"""The blocks that come from the UEN, all from one pass over a chunk's views."""

from typing import NamedTuple

import numpy as np

from driftguard.features.blocks.block import Chunk, FeatureBlock, Floats

TOLERANCE = 0.01  # of bits, and of activations of about unit size


class _Signatures(NamedTuple):
    thumbnail: Floats
    tiles: Floats
    heatmap: Floats


def _signatures(chunk: Chunk) -> _Signatures:
    count = len(chunk.views)
    tiled = {row: views.tiles for row, views in enumerate(chunk.views) if views.tiles is not None}
    thumbnails = np.stack([views.thumbnail for views in chunk.views])
    signatures, heatmaps = chunk.network(np.concatenate([thumbnails, *tiled.values()]))
    of_thumbnails, of_tiles = np.split(signatures, [count])
    tiles = of_thumbnails.copy()
    if tiled:
        tiles[list(tiled)] = of_tiles.reshape(len(tiled), -1, tiles.shape[1]).mean(axis=1)
    return _Signatures(of_thumbnails, tiles, heatmaps[:count])


THUMBNAIL = FeatureBlock(
    name="thumbnail",
    version=1,
    description="The network's signature of the whole picture",
    measure=lambda chunk: chunk.shared(_signatures).thumbnail,
    tolerance=TOLERANCE,
)
TILES = FeatureBlock(
    name="tiles",
    version=1,
    description="The network's signature of tiles at native resolution",
    measure=lambda chunk: chunk.shared(_signatures).tiles,
    tolerance=TOLERANCE,
)
HEATMAP = FeatureBlock(
    name="heatmap",
    version=1,
    description="The cost of each part of the thumbnail's erased patch",
    measure=lambda chunk: chunk.shared(_signatures).heatmap,
    tested=False,
)
