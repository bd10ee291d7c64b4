"""What decoding noted of each image. It is stored for `features/remarks.py`, and never tested."""

import numpy as np

from driftguard.features.blocks.block import Chunk, FeatureBlock, Floats
from driftguard.images.decoding.reading import reading_of


def _measure(chunk: Chunk) -> Floats:
    return np.array(chunk.cuts[BLOCK.column], np.float32)


BLOCK = FeatureBlock(
    name="reading",
    version=1,
    description="How the file's samples became 8-bit pixels",
    measure=_measure,
    cut=reading_of,
    tested=False,
    needs_model=True,  # which leaves a GPU's workers with no block to measure
)
