"""What the peers ask of worker processes. Like scoring's own, these load no torch."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from PIL import Image

SIDE = 224


def resized(image: Image.Image) -> np.ndarray:
    return np.asarray(image.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BILINEAR))


def decode(files: Sequence[Path]) -> None:
    for file in files:
        with Image.open(file) as image:
            image.load()


def decode_and_resize(files: Sequence[Path]) -> np.ndarray:
    return np.stack([resized(Image.open(file)) for file in files])
