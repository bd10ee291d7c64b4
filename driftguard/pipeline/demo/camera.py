"""Fixed outdoor cameras, made from the photographs that scikit-learn ships."""

import os
from collections.abc import Callable
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw, ImageFilter
from sklearn.datasets import load_sample_image

Change = Callable[[Image.Image], Image.Image]

_FRAME = (320, 240)
_SWAY = 1.5  # pixels
_WEATHER_MEMORY = 0.8  # from one frame to the next
_WARMTH = np.array([1, 0, -1])
_MUD = ((0.33, 0.42, 0.19), (0.46, 0.66, 0.13), (0.20, 0.70, 0.10), (0.68, 0.26, 0.05))  # x, y, r


class Camera:
    def __init__(self, photograph: str, corner: tuple[int, int], width: int, seed: int) -> None:
        self._scene = Image.fromarray(load_sample_image(photograph))
        self._box = np.tile(corner, 2) + np.array([0, 0, width, width * _FRAME[1] / _FRAME[0]])
        self._random = np.random.default_rng(seed)
        self._weather = np.zeros(2)  # cloud and haze

    def record(
        self, folder: Path, start: datetime, span: timedelta, count: int, change: Change | None
    ) -> None:
        """Write frames whose names and modification times spread over the span."""
        folder.mkdir(parents=True, exist_ok=True)
        for index in range(count):
            time = start + span * (index + 0.5) / count
            path = folder / f"{time:%Y-%m-%d_%H%M%S}.jpg"
            self._frame(time, change).save(path, quality=90)
            os.utime(path, (time.timestamp(), time.timestamp()))

    def _frame(self, time: datetime, change: Change | None) -> Image.Image:
        random = self._random
        box = self._box + np.tile(random.uniform(-_SWAY, _SWAY, 2), 2)
        view = self._scene.resize(_FRAME, Image.Resampling.LANCZOS, tuple(box))
        self._weather = _WEATHER_MEMORY * self._weather + random.normal(0, 0.015, 2)
        cloud, haze = self._weather
        # The sun is highest at midnight UTC, when the demo's last pictures are taken.
        dusk = np.sin(np.pi * (time.hour + time.minute / 60) / 24) ** 2
        light = np.asarray(change(view) if change else view) * (1 - abs(haze)) + 200 * abs(haze)
        light *= (1 - 0.08 * dusk + cloud) * (1 + 0.03 * dusk * _WARMTH)
        grain = random.normal(0, 2, (*light.shape[:2], 1))
        return Image.fromarray((light + grain).clip(0, 255).astype(np.uint8))


def defocus(radius: float) -> Change:
    return lambda view: view.filter(ImageFilter.GaussianBlur(radius))


def autumn(progress: float) -> Change:
    """Turns what is green to gold, and leaves the sky and the water."""

    def turned(view: Image.Image) -> Image.Image:
        pixels = np.asarray(view, float)
        foliage = ((pixels[..., 1:2] - pixels[..., 2:] - 4) / 12).clip(0, 1)
        foliage *= ((190 - pixels[..., 2:]) / 60).clip(0, 1)
        pixels *= 1 + progress * foliage * np.array([0.6, -0.03, -0.45])
        return Image.fromarray(pixels.clip(0, 255).astype(np.uint8))

    return turned


def mud(view: Image.Image) -> Image.Image:
    splash = Image.new("L", view.size)
    for x, y, radius in _MUD:
        ImageDraw.Draw(splash).circle((x * view.width, y * view.height), radius * view.width, 250)
    brown = Image.new("RGB", view.size, (58, 44, 32))
    return Image.composite(brown, view, splash.filter(ImageFilter.GaussianBlur(7)))
