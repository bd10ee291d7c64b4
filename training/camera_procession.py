"""Generated cameras that never see the same view twice, as on a drone or over a conveyor."""

import numpy as np
from PIL import Image

from driftguard.diagnosis.faults.painting import Random
from training.cameras import SIZES
from training.optics import Optics
from training.scenery import Style, draw_scene


class Procession:
    travels = True

    def __init__(self, rng: Random) -> None:
        self._rng, self._optics = rng, Optics.draw(rng)
        self._size = SIZES[rng.integers(len(SIZES))]
        style = Style.draw(rng)
        self._style = style._replace(shapes=min(200, style.shapes))
        # Some have a bright top, and so a usual way up.
        down = np.linspace(-1, 1, self._size[1], dtype=np.float32)[:, None, None]
        self._shading = np.exp(rng.normal(0, 0.2) - rng.choice([0, 0.1, 0.3, 0.5]) * down)
        self._flicker = rng.uniform(0, 0.15)
        self._frames_per_scene = int(rng.choice([1, 2, 4, 8]))

    def reference(self, count: int) -> list[Image.Image]:
        return self.window(count)

    def window(self, count: int) -> list[Image.Image]:
        rng, (width, height), frames = self._rng, self._size, []
        for number in range(count):
            if number % self._frames_per_scene == 0:
                scene = np.asarray(draw_scene(rng, (3 * width // 2, height), self._style).colors)
            left = rng.integers(width // 2)
            levels = scene[:, left : left + width] * self._shading * rng.lognormal(0, self._flicker)
            frames.append(self._optics.record(levels.astype(np.float32), rng))
        return frames

    def saved(self, image: Image.Image) -> Image.Image:
        return self._optics.saved(image)
