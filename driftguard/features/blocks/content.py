"""The block of embeddings, which the user gives or a content model makes."""

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.features.blocks.block import FeatureBlock, Floats

SIDE = 224
TOLERANCE = 0.01  # their scale is unknown, so this is a share of their root mean square


def prepare(image: Image.Image) -> NDArray[np.uint8]:
    """The image as a user's module takes it, and a model that has no preprocessing of its own."""
    resized = image.resize((SIDE, SIDE), Image.Resampling.BICUBIC, reducing_gap=2)
    return np.asarray(resized.convert("RGB"))


def _tolerance(values: Floats) -> float:
    return float(TOLERANCE * (np.sqrt(np.square(values, dtype=np.float64).mean()) + 1e-12))


BLOCK = FeatureBlock(
    name="content",
    version=1,
    description="Embeddings of what the picture shows",
    measure=None,
    tolerance=_tolerance,
    dominant=True,
    needs_model=True,
)
