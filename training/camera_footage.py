"""Many cameras from one real stream: each has its own crop, colours, encoder and pace."""

from pathlib import Path

import numpy as np
from PIL import Image

from driftguard.diagnosis.faults.painting import Random, as_jpeg, between, with_curves

WINDOW = 24
LONGEST_SIDE = 400


class Footage:
    travels = False

    def __init__(self, rng: Random, folder: Path) -> None:
        self._rng = rng
        files = sorted(folder.glob("*.jpg"))
        self._files = files[:: rng.choice([-1, 1]) * rng.choice([1, 1, 1 + len(files) // 600])]
        size = np.array(_read(files[0]).size)
        extent = size * rng.uniform(0.55, 1, 2) ** rng.choice([0.2, 1])
        corner = (size - extent) * rng.random(2)
        self._box = tuple(np.r_[corner, corner + extent].astype(int).tolist())
        self._size = tuple((extent * rng.choice([0.55, 0.75, 0.9])).astype(int).tolist())
        self._mirrored = rng.random() < 0.5
        self._gains = np.exp(rng.normal(0, 0.12) + rng.normal(0, 0.04, 3))
        self._power, self._saturation = np.exp(rng.normal(0, [0.15, 0.35]))
        self._quality = int(rng.choice([0, 60, 75, 75, 85, 90, 95]))
        length = int(between(60, 600, rng.random() ** 0.5))
        self._length = min(length, len(self._files) // 2)
        self._start = int(rng.integers(len(self._files) - self._length - 2 * WINDOW))

    def reference(self, count: int) -> list[Image.Image]:
        return self._frames(self._start, self._length, min(count, self._length))

    def window(self, count: int) -> list[Image.Image]:
        """Soon after the reference, or long after."""
        first = self._start + self._length
        room = len(self._files) - WINDOW - first
        return self._frames(first + int(room * self._rng.random() ** 2), WINDOW, count)

    def saved(self, image: Image.Image) -> Image.Image:
        return as_jpeg(image, quality=self._quality) if self._quality else image

    def _frames(self, first: int, length: int, count: int) -> list[Image.Image]:
        rows = np.linspace(first, first + length - 1, count).astype(int)
        return [self._seen(_read(self._files[row])) for row in rows]

    def _seen(self, image: Image.Image) -> Image.Image:
        image = image.resize(self._size, Image.Resampling.LANCZOS, self._box)
        image = Image.blend(image.convert("L").convert("RGB"), image, self._saturation)
        image = with_curves(image, lambda level: 255 * (level / 255) ** self._power * self._gains)
        return image.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if self._mirrored else image


def _read(file: Path) -> Image.Image:
    image = Image.open(file).convert("RGB")
    image.thumbnail((LONGEST_SIDE, LONGEST_SIDE))
    return image
