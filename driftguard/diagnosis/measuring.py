"""The blocks that the diagnosis reads, of images that need no scores of their own."""

from collections.abc import Iterable, Sequence
from typing import Any, NoReturn

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.features.blocks import detail, layout, structure, tone
from driftguard.features.blocks.block import Chunk, FeatureBlock
from driftguard.features.parallel import batched
from driftguard.features.views import Pixels, cut_views

BLOCKS = (tone.BLOCK, detail.BLOCK, layout.BLOCK, structure.BLOCK)
_AT_ONCE = 16


def measure(
    images: Iterable[Image.Image], blocks: Sequence[FeatureBlock] = BLOCKS
) -> dict[str, NDArray[Any]]:
    views = (cut_views(image, tiles=1, ignore=(), preview=False) for image in images)
    chunks = (Chunk(some, {}, _no_network) for some in batched(views, _AT_ONCE))
    return joined([{b.column: b.measure(chunk) for b in blocks if b.measure} for chunk in chunks])


def joined(parts: Sequence[dict[str, NDArray[Any]]]) -> dict[str, NDArray[Any]]:
    return {column: np.concatenate([part[column] for part in parts]) for column in parts[0]}


def _no_network(views: Pixels) -> NoReturn:
    raise TypeError("The diagnosis reads no block that needs the UEN.")
