"""Faults of every kind that a cause can name, in the forms that users meet."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from PIL import Image, ImageFilter
from scipy.signal import fftconvolve

from benchmarks.camera_faults import VISIBLE, Fault, blur, gain, jpeg, noise, shadow

BICUBIC, BILINEAR = Image.Resampling.BICUBIC, Image.Resampling.BILINEAR


def _convolved(image: Image.Image, kernel: np.ndarray) -> Image.Image:
    margins = [(side // 2, side // 2) for side in kernel.shape]
    padded = np.pad(np.asarray(image, np.float32), [*margins, (0, 0)], mode="edge")
    weights = np.float32(kernel / kernel.sum())[..., None]
    pixels = fftconvolve(padded, weights, mode="valid", axes=(0, 1))
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def defocus(image: Image.Image, radius: int) -> Image.Image:
    down, across = np.ogrid[-radius : radius + 1, -radius : radius + 1]
    return _convolved(image, np.hypot(down, across) <= radius)


def motion(image: Image.Image, reach: int) -> Image.Image:
    return image.filter(ImageFilter.BoxBlur((reach, 0)))


def speckled(image: Image.Image, share: float) -> Image.Image:
    pixels = np.array(image)
    chance = np.random.default_rng(int(pixels.sum())).random(pixels.shape[:2])
    pixels[chance < share / 2], pixels[chance > 1 - share / 2] = 0, 255
    return Image.fromarray(pixels)


def resized(image: Image.Image, by: float, method: Image.Resampling = BICUBIC) -> Image.Image:
    return image.resize((round(image.width * by), round(image.height * by)), method)


def resampled(image: Image.Image, factor: float, method: Image.Resampling) -> Image.Image:
    return resized(image, 1 / factor, method).resize(image.size, method)


def _curved(image: Image.Image, levels: np.ndarray) -> Image.Image:
    return image.point(levels.round().clip(0, 255).astype(int).tolist() * 3)


def offset(image: Image.Image, by: float) -> Image.Image:
    return _curved(image, np.arange(256) + by)


def gamma(image: Image.Image, power: float) -> Image.Image:
    return _curved(image, 255 * np.linspace(0, 1, 256) ** power)


def contrast(image: Image.Image, by: float, pivot: float | None = None) -> Image.Image:
    """About `pivot`, or else about the image's own mean."""
    pivot = np.asarray(image.convert("L")).mean() if pivot is None else pivot
    return _curved(image, pivot + by * (np.arange(256) - pivot))


def faded(image: Image.Image, left: float) -> Image.Image:
    return Image.blend(image.convert("L").convert("RGB"), image, left)


def swapped(image: Image.Image) -> Image.Image:
    return Image.merge("RGB", image.split()[::-1])


def covered(image: Image.Image, area: Sequence[float], level: int) -> Image.Image:
    """`area` is left, top, right and bottom, as shares of the frame."""
    image = image.copy()
    image.paste((level,) * 3, np.multiply(area, image.size * 2).round().astype(int).tolist())
    return image


def glare(image: Image.Image, sd: float, x: float, y: float) -> Image.Image:
    def negative(of: Image.Image) -> Image.Image:
        return _curved(of, 255 - np.arange(256))

    return negative(shadow(negative(image), 1, sd, x, y))


def turned(image: Image.Image, how: str) -> Image.Image:
    return image.transpose(Image.Transpose[how])


def blank(image: Image.Image, level: int, sd: float) -> Image.Image:
    rng = np.random.default_rng(int(np.asarray(image).sum()))
    pixels = rng.normal(level, sd, (image.height, image.width, 3))
    return Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8))


def blurred_then_saved(image: Image.Image, radius: float) -> Image.Image:
    return jpeg(blur(image, radius), 85)


# Frozen cameras and other content are not faults of single images; benchmarks.causes makes those.
FAULTS: dict[str, dict[str, Fault]] = {
    "blur": {
        "Gaussian, radius 2.5": VISIBLE["blur"],
        "defocus, radius 4": partial(defocus, radius=4),
        "motion, 11 pixels": partial(motion, reach=5),
        "radius 2, then JPEG 85": partial(blurred_then_saved, radius=2),
    },
    "noise": {
        "Gaussian, sd 10": VISIBLE["noise"],
        "Gaussian, sd 25": partial(noise, sd=25),
        "salt and pepper, 3%": partial(speckled, share=0.03),
    },
    "compression": {"JPEG 12": VISIBLE["JPEG"], "JPEG 20": partial(jpeg, quality=20)},
    "resolution": {
        "half the size": partial(resized, by=0.5),
        "a quarter and back, bicubic": VISIBLE["half res."],
        "a third and back, bilinear": partial(resampled, factor=3, method=BILINEAR),
        "a quarter and back, nearest": partial(
            resampled, factor=4, method=Image.Resampling.NEAREST
        ),
    },
    "darker": {
        "times 0.5": VISIBLE["dark"],
        "minus 50": partial(offset, by=-50),
        "gamma 2": partial(gamma, power=2),
    },
    "brighter": {
        "times 1.5": partial(gain, by=1.5),
        "plus 50": partial(offset, by=50),
        "gamma 0.5": partial(gamma, power=0.5),
    },
    "contrast": {
        "times 0.5": partial(contrast, by=0.5),
        "times 0.4 about grey": partial(contrast, by=0.4, pivot=128),
        "times 1.8": partial(contrast, by=1.8),
    },
    "color": {
        "warm, 20%": VISIBLE["white bal."],
        "cool, 15%": partial(gain, by=(0.85, 1, 1.15)),
        "green, 20%": partial(gain, by=(0.8, 1, 0.8)),
        "turned grey": partial(faded, left=0),
    },
    "channel_order": {"BGR": swapped},
    "obstruction": {
        "smudge": VISIBLE["smudge"],
        "black corner": partial(covered, area=(0, 0.65, 0.35, 1), level=10),
        "black edge": partial(covered, area=(0.75, 0, 1, 1), level=10),
        "grey patch": partial(covered, area=(0.2, 0.3, 0.6, 0.7), level=128),
        "glare": partial(glare, sd=0.15, x=0.4, y=0.6),
    },
    "orientation": {
        "90 degrees": VISIBLE["rotated"],
        "180 degrees": partial(turned, how="ROTATE_180"),
    },
    "blank": {
        "black, noise sd 3": partial(blank, level=4, sd=3),
        "white": partial(blank, level=255, sd=0),
        "grey, noise sd 8": partial(blank, level=120, sd=8),
    },
}
