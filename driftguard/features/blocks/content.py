"""The block of embeddings, which the user gives or a content model makes."""

import numpy as np

from driftguard.features.blocks.block import FeatureBlock, Floats

TOLERANCE = 0.01  # their scale is unknown, so this is a share of their root mean square


def _tolerance(values: Floats) -> float:
    return float(TOLERANCE * (np.sqrt(np.square(values, dtype=np.float64).mean()) + 1e-12))


BLOCK = FeatureBlock(
    name="content",
    version=1,
    description="Embeddings of what the picture shows",
    measure=None,
    tolerance=_tolerance,
    dominant=True,
)
