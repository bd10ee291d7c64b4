"""A generated camera's lens, sensor and encoder."""

from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from driftguard.diagnosis.faults.painting import (
    Floats,
    Random,
    as_image,
    as_jpeg,
    between,
    grain,
    with_curves,
)


class Optics(NamedTuple):
    softness: float  # pixels; below zero, the camera sharpens
    noise: float  # grey levels
    black: float
    white: float
    quality: int | None
    grey: bool

    @classmethod
    def draw(cls, rng: Random) -> "Optics":
        return cls(
            float(rng.choice([0, 0, 0, -1, 0.3, 0.6, 1])),
            between(0.3, 4, rng.random()),
            rng.choice([0, rng.uniform(-30, 25)]),
            rng.choice([255, 255, rng.uniform(215, 290)]),
            int(rng.choice([50, 70, 75, 75, 80, 85, 90, 95])) if rng.random() < 0.8 else None,
            rng.random() < 0.12,
        )

    def record(self, levels: Floats, rng: Random, gain: float = 1) -> Image.Image:
        sd = np.float32(min(14, self.noise * max(1, gain) ** 0.5))
        height, width = levels.shape[:2]
        image = as_image(levels + sd * grain(rng, height, width, 3 if self.noise > 2 else 1))
        if self.softness > 0:
            image = image.filter(ImageFilter.BoxBlur(self.softness))
        elif self.softness < 0:
            image = image.filter(ImageFilter.DETAIL)
        image = with_curves(
            image, lambda level: self.black + level * (self.white - self.black) / 255
        )
        return image.convert("L").convert("RGB") if self.grey else image

    def saved(self, image: Image.Image) -> Image.Image:
        return as_jpeg(image, quality=self.quality) if self.quality else image
