"""Simulated faults, applied to full-size images."""

import io
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageFilter

Fault = Callable[[Image.Image], Image.Image]


def _from_floats(pixels: np.ndarray) -> Image.Image:
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def noise(image: Image.Image, sd: float) -> Image.Image:
    pixels = np.asarray(image)
    rng = np.random.default_rng(int(pixels.sum()))
    return _from_floats(pixels + sd * rng.standard_normal(pixels.shape, np.float32))


def blur(image: Image.Image, radius: float) -> Image.Image:
    return image.filter(ImageFilter.GaussianBlur(radius))


def jpeg(image: Image.Image, quality: int) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=quality)
    return Image.open(buffer).convert("RGB")


def enlarged_again(image: Image.Image, factor: int) -> Image.Image:
    small = image.resize((image.width // factor, image.height // factor), Image.Resampling.BICUBIC)
    return small.resize(image.size, Image.Resampling.BICUBIC)


def gain(image: Image.Image, by: float | Sequence[float]) -> Image.Image:
    return _from_floats(np.asarray(image) * np.float32(by))


def shadow(
    image: Image.Image, depth: float, sd: float, x: float = 0.7, y: float = 0.25
) -> Image.Image:
    across = np.exp(-0.5 * ((np.arange(image.width) / image.width - x) / sd) ** 2)
    down = np.exp(-0.5 * ((np.arange(image.height) / image.height - y) / sd) ** 2)
    return _from_floats(
        np.asarray(image) * np.float32(1 - depth * np.outer(down, across))[..., None]
    )


def rotated(image: Image.Image) -> Image.Image:
    return image.transpose(Image.Transpose.ROTATE_90)


MILD: dict[str, Fault] = {
    "noise": partial(noise, sd=2),
    "blur": partial(blur, radius=1),
    "JPEG": partial(jpeg, quality=50),
    "half res.": partial(enlarged_again, factor=2),
    "dark": partial(gain, by=0.85),
    "white bal.": partial(gain, by=(1.05, 1, 0.95)),
    "smudge": partial(shadow, depth=0.6, sd=0.08),
    "rotated": rotated,
}
VISIBLE: dict[str, Fault] = {
    "noise": partial(noise, sd=10),
    "blur": partial(blur, radius=2.5),
    "JPEG": partial(jpeg, quality=12),
    "half res.": partial(enlarged_again, factor=4),
    "dark": partial(gain, by=0.5),
    "white bal.": partial(gain, by=(1.2, 1, 0.8)),
    "smudge": partial(shadow, depth=0.9, sd=0.15),
    "rotated": rotated,
}
