"""A fixed camera under a drifting light, a frame every ten minutes."""

from datetime import UTC, datetime, timedelta

import numpy as np
from PIL import Image

from tests.pictures import scenes

START, STEP = datetime(2026, 3, 14, tzinfo=UTC), timedelta(minutes=10)


def frames(count, black=()):
    rng, (scene,) = np.random.default_rng(0), scenes(1, seed=3, size=(128, 96))
    for index in range(count):
        light = 0 if index in black else 1 + 0.15 * np.sin(index / 5)
        pixels = np.asarray(scene) * light + rng.normal(0, 2, (96, 128, 1))
        yield Image.fromarray(pixels.clip(0, 255).astype(np.uint8))


def time_of(index):
    return START + index * STEP


def record(folder, images, name=lambda index: f"{time_of(index):%Y%m%d_%H%M%S}.jpg"):
    for index, image in enumerate(images):
        path = folder / name(index)
        path.parent.mkdir(parents=True, exist_ok=True)
        image.save(path, quality=90)
    return folder
