"""A camera that swings between two views, made from the photographs that scikit-learn ships."""

import os
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter
from sklearn.datasets import load_sample_image

_FRAME = (320, 240)
_VIEWS = {"china.jpg": (230, 220), "flower.jpg": (320, 215)}  # where the camera aims
_SWAY = 40  # pixels


class Camera:
    def __init__(self) -> None:
        self._random = np.random.default_rng(0)
        self._views = [(Image.fromarray(load_sample_image(n)), aim) for n, aim in _VIEWS.items()]

    def record(
        self, folder: Path, start: datetime, span: timedelta, count: int, defocus: float = 0
    ) -> None:
        """Write frames whose names and modification times spread over the span."""
        folder.mkdir(parents=True, exist_ok=True)
        for index in range(count):
            time = start + span * (index + 0.5) / count
            path = folder / f"{time:%Y-%m-%d_%H%M%S}.jpg"
            self._frame(*self._views[index % len(self._views)], defocus).save(path, quality=90)
            os.utime(path, (time.timestamp(), time.timestamp()))

    def _frame(self, scene: Image.Image, aim: tuple[int, int], defocus: float) -> Image.Image:
        random = self._random
        corner = aim + random.integers(-_SWAY, _SWAY, 2) - np.array(_FRAME) // 2
        view = scene.crop((*corner, *(corner + _FRAME))).filter(ImageFilter.GaussianBlur(defocus))
        light = np.asarray(view) * random.normal(1, 0.05) * random.normal(1, 0.01, 3)
        grain = random.normal(0, 2, (*light.shape[:2], 1))
        return Image.fromarray((light + grain).clip(0, 255).astype(np.uint8))
