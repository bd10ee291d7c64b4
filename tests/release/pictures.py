"""The seeded images that the stored fixtures were made from. What they give must never change."""

import os
from datetime import UTC, datetime

import numpy as np
from PIL import Image

from tests.pictures import blurred, clips, scenes

CLASSES, LEFT_OUT_CLASS = ("checks", "clouds", "spots", "stripes"), "rings"
MONDAY = datetime(2026, 3, 2, tzinfo=UTC)

_Y, _X = np.mgrid[:48, :64]
_TINTS = {
    "checks": (190, 80, 70),
    "clouds": (150, 180, 220),
    "spots": (50, 100, 45),
    "stripes": (205, 185, 90),
    "rings": (130, 110, 135),
}


def classes(count, seed, names=CLASSES):
    """`count` independent images of each class, by its name. Another seed gives other images."""
    return {name: [_of_class(name, seed, index) for index in range(count)] for name in names}


def camera(frames):
    """These frames, by number, of a fixed camera: 40 make a day, and the product changes."""
    background, *products = scenes(4, seed=50)
    return [_frame(background, products, number) for number in frames]


def out_of_focus(count, seed):
    return [blurred(image) for image in scenes(count, seed)]


def labelled_clips(count, seed):
    """Images, and the group of each."""
    return clips(count, 3, seed), [f"clip-{index // 3}" for index in range(3 * count)]


def save_bitmaps(images, folder, prefix, at=MONDAY):
    """A second apart. A monitor knows a file by its size too, which in BMP no library changes."""
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{prefix}-{index:03}.bmp" for index in range(len(images))]
    for index, (image, path) in enumerate(zip(images, paths, strict=True)):
        image.save(path)
        os.utime(path, (int(at.timestamp()) + index,) * 2)
    return paths


def _of_class(name, seed, index):
    rng = np.random.default_rng([seed, list(_TINTS).index(name), index])
    x, y = (_X + rng.uniform(0, 64)), (_Y + rng.uniform(0, 48))
    pitch = rng.uniform(0.85, 1.15)
    pattern = {
        "checks": np.sign(np.sin(x * pitch / 3) * np.sin(y * pitch / 3)),
        "clouds": 0.3 * (np.sin(x * pitch / 14) + np.sin(y * pitch / 9)),
        "spots": 2.0 * (np.sin(x * pitch / 2) * np.sin(y * pitch / 2) > 0.7),
        "stripes": np.sin(x * pitch),
        "rings": np.sin(np.hypot(x - 64, y - 48) * pitch / 2),
    }[name]
    tint = rng.normal(_TINTS[name], 6)
    return _with_grain(tint + rng.uniform(30, 40) * pattern[..., None], rng)


def _frame(background, products, number):
    view = background.copy()
    view.paste(products[number // 13 % len(products)].resize((40, 30)), (28, 21))
    rng = np.random.default_rng([51, number])
    daylight = 0.85 + 0.25 * np.sin(2 * np.pi * number / 40) + rng.normal(0, 0.01)
    return _with_grain(np.asarray(view) * daylight, rng)


def _with_grain(pixels, rng):
    grain = rng.normal(0, 3, (*pixels.shape[:2], 1))
    return Image.fromarray((pixels + grain).clip(0, 255).astype(np.uint8))
