"""Generated collections of independent images: photographs, catalogues, parts under inspection."""

import numpy as np
from PIL import Image

from driftguard.diagnosis.faults.painting import Random, between
from training.optics import Optics
from training.scenery import Style, draw_scene, field

SIDES = (28, 32, 32, 64, 96, 128, 160, 224, 288)


class Collection:
    """Images from one source, which are more or less alike."""

    def __init__(self, rng: Random) -> None:
        self._rng = rng
        side = int(rng.choice(SIDES))
        self._size = (side, side * int(rng.choice([3, 4])) // 4 if side > 32 else side)
        self._ground = rng.choice([np.nan, np.nan, np.nan, 300, 255, -20, rng.uniform(40, 220)])
        self._variety = between(0.1, 1, rng.random() ** 0.6)
        style = Style.draw(rng)
        width, height = self._size
        self._sheet = draw_scene(rng, (3 * width // 2, 3 * height // 2), style).colors
        top_lit = np.linspace(1, -1, height)[:, None] * rng.uniform(0, 0.3)
        self._shading = (top_lit + rng.uniform(0, 0.15) * field(rng, self._size, 3)).astype(
            np.float32
        )
        self._exposure = rng.normal(0.2, 0.3)

    def shot(self) -> tuple[Image.Image, Optics]:
        """An image that has yet to be saved, and the optics that took it."""
        rng, variety, sheet = self._rng, self._variety, self._sheet
        extent = np.array(sheet.size) * rng.uniform(0.65 - 0.25 * variety, 0.65 + 0.35 * variety)
        left, top = (sheet.size - extent) * rng.random(2)
        cut = sheet.resize(self._size, box=(left, top, left + extent[0], top + extent[1]))
        levels = np.asarray(cut, np.float32)[:, :: rng.choice([-1, 1])]
        tint = rng.normal(0, 0.04, 3) + rng.normal(0, 0.1) * np.array([1, 0, -1])
        gains = np.exp(self._exposure + variety * (rng.normal(0, 0.25) + tint))
        levels = (levels - variety * rng.uniform(0, 60)) * (
            gains * np.exp(self._shading)[..., None]
        )
        if not np.isnan(self._ground):
            x, y = (
                np.linspace(-1, 1, side) / rng.uniform(0.95 - 0.55 * variety, 1)
                for side in self._size
            )
            reach = (x**4 + y[:, None] ** 4) * np.exp(variety * field(rng, self._size, 4))
            levels += ((reach - 1) * 8).clip(0, 1)[..., None] * (self._ground - levels)
        optics = Optics.draw(rng)
        if rng.random() < 0.6:
            optics = optics._replace(black=0, white=255)
        if rng.random() < 0.4:  # as in images that were scaled down, or drawn
            optics = optics._replace(noise=0)
        if rng.random() < (0.7 if max(self._size) <= 32 else 0.15):
            optics = optics._replace(quality=None)
        if rng.random() < 0.1:
            optics = optics._replace(grey=True)
        return optics.record(levels, rng), optics
