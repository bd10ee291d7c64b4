"""Generated cameras with more pixels than their lens resolves, as most real ones have."""

import numpy as np
from PIL import Image

from driftguard.diagnosis.faults.painting import Floats, Random, as_image, between
from training.cameras import Camera


class LargeCamera(Camera):
    def __init__(self, rng: Random) -> None:
        super().__init__(rng)
        factor = rng.uniform(720, 1100) / self._size[0]
        self._full_size = width, height = tuple(round(factor * side) for side in self._size)
        grains = [
            Image.fromarray(rng.standard_normal((height // step, width // step), np.float32))
            for step in (2, 3, 5)
        ]
        fine = sum(rng.random() * np.asarray(each.resize(self._full_size)) for each in grains)
        textured = Image.fromarray(self._changeable[..., 0].astype(np.float32))
        depth = between(0.01, 0.15, rng.random()) * np.asarray(textured.resize(self._full_size))
        self._surface = (1 + depth * fine)[..., None].astype(np.float32)

    def _recorded(self, levels: Floats, gain: float) -> Image.Image:
        enlarged = np.asarray(as_image(levels).resize(self._full_size, Image.Resampling.LANCZOS))
        return super()._recorded(enlarged * self._surface, gain)
