"""What is done to a batch's images. Lengths are in 32nds of the image's side."""

import io
from functools import partial

import numpy as np
from PIL import Image, ImageEnhance, ImageFilter, ImageOps


def _jpeg(image, rng, quality):
    saved = io.BytesIO()
    image.save(saved, "JPEG", quality=quality)
    return Image.open(saved).convert("RGB")


def _times(image, rng, gain):
    return ImageEnhance.Brightness(image).enhance(gain)


def _blur(image, rng, radius):
    return image.filter(ImageFilter.GaussianBlur(radius * image.width / 32))


def _noise(image, rng, sd):
    noisy = np.asarray(image) + rng.normal(0, sd, (image.height, image.width, 3))
    return Image.fromarray(noisy.clip(0, 255).round().astype(np.uint8))


def _covered(image, rng, length):
    side = min(image.size) * length // 32
    left, top = (int(rng.integers(extent - side + 1)) for extent in image.size)
    covered = image.copy()
    covered.paste((0, 0, 0), (left, top, left + side, top + side))
    return covered


def _moved(image, rng, length):
    step = length * image.width // 32
    padded = np.pad(np.asarray(image), ((0, 0), (step, 0), (0, 0)), mode="edge")
    return Image.fromarray(padded[:, : image.width])


def _tinted(image, rng, gains):
    return Image.fromarray((np.asarray(image) * gains).clip(0, 255).astype(np.uint8))


MILD = {
    "JPEG 75": partial(_jpeg, quality=75),
    "JPEG 40": partial(_jpeg, quality=40),
    "times 1.1": partial(_times, gain=1.1),
    "times 0.85": partial(_times, gain=0.85),
    "mirrored": lambda image, rng: ImageOps.mirror(image),
    "moved 2": partial(_moved, length=2),
    "tinted": partial(_tinted, gains=(1.05, 1, 0.9)),
    "blur 0.5": partial(_blur, radius=0.5),
    "noise 6": partial(_noise, sd=6),
}
FAULTS = {
    "blur 1": partial(_blur, radius=1),
    "blur 2": partial(_blur, radius=2),
    "noise 20": partial(_noise, sd=20),
    "noise 50": partial(_noise, sd=50),
    "times 0.5": partial(_times, gain=0.5),
    "times 0.25": partial(_times, gain=0.25),
    "covered 10": partial(_covered, length=10),
    "covered 18": partial(_covered, length=18),
    "haze": lambda image, rng: ImageEnhance.Contrast(image).enhance(0.5),
    "turned 15": lambda image, rng: image.rotate(15, Image.Resampling.BILINEAR),
}
