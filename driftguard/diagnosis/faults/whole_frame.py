"""Faults of the lens, the sensor and the pipeline that touch every pixel."""

import numpy as np
from PIL import Image, ImageFilter, ImageStat
from scipy import fft

from driftguard.diagnosis.faults.painting import (
    Random,
    as_image,
    as_jpeg,
    between,
    fresh_random,
    grain,
    mottle,
    overlaid,
    plain,
    with_curves,
)

_FILTERS = (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)


def blur(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Defocus with a soft or a hard rim, or shake along one axis."""
    side = max(image.size)
    radius = between(max(1.1, side / 400), max(3, side / 45), strength)
    form = rng.random()
    if form < 0.5:
        return image.filter(ImageFilter.GaussianBlur(radius))
    if form < 0.75:
        return defocused(image, 1.7 * radius)
    if form < 0.85:
        return image.filter(ImageFilter.BoxBlur(1.5 * radius))
    return image.filter(ImageFilter.BoxBlur((3 * radius, 0) if form < 0.95 else (0, 3 * radius)))


def noise(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Read noise, shot noise or dead pixels, in grey or in colour."""
    levels = np.asarray(image, np.float32)
    sd, form = between(8, 40, strength), rng.random()
    normal = grain(fresh_random(image), image.height, image.width, int(rng.choice([1, 3, 3])))
    if form < 0.15:
        return as_image(
            levels + np.float32(255) * np.sign(normal) * (np.abs(normal) > 2.9 - sd / 40)
        )
    if form < 0.35:
        normal = normal * np.sqrt((levels + 20) / (levels.mean() + 20))
    return as_image(levels + sd * normal)


def compression(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return as_jpeg(image, quality=round(min(between(24, 4, strength), rng.uniform(75, 92))))


def enlargement(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    factor = max(2, between(2.3, 5, strength))
    factor = round(factor) if rng.random() < 0.8 else factor
    width, height = (max(4, round(side / factor)) for side in image.size)
    down, up = (_FILTERS[choice] for choice in (rng.integers(1, 3), rng.integers(3)))
    return image.resize((width, height), down).resize(image.size, up)


def darkening(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return _exposed(image, -between(0.42, 1.5, strength), rng)


def brightening(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return _exposed(image, between(0.36, 1, strength), rng)


def contrast(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """Haze on the lens, or a tone curve that is flatter or steeper."""
    loss, form = between(0.33, 1.3, strength), rng.random()
    if form < 0.6:
        veil = plain(rng.uniform(150, 250) + rng.normal(0, 4, 3))
        return overlaid(
            image, veil, 1 - np.exp(-loss * (1 + rng.uniform(0, 0.12) * mottle(rng, 3)))
        )
    pivot = 128 if rng.random() < 0.4 else np.mean(ImageStat.Stat(image).mean)
    slope = np.exp(-loss if form < 0.85 else 0.8 * loss)
    return with_curves(image, lambda level: pivot + slope * (level - pivot))


def color(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """A cast of any hue, or colours that have faded."""
    size, form = between(0.15, 0.45, strength), rng.random()
    # Lamps and white balance err mostly between warm and cool.
    hue = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else np.pi * (rng.integers(2) + 1 / 6)
    tint = size * np.cos(hue - np.arange(3) * 2 * np.pi / 3)
    if form < 0.12:
        return Image.blend(image, image.convert("L").convert("RGB"), min(1, 6 * size))
    if form < 0.22:
        return with_curves(image, lambda level: level + 110 * tint)
    gains = np.exp(tint + rng.uniform(-0.5, 0.4) * size)
    return with_curves(image, lambda level: level * gains)


def swapped_channels(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return Image.merge("RGB", image.split()[::-1])


def defocused(image: Image.Image, radius: float) -> Image.Image:
    """Each point spreads over a disc, as behind a round aperture."""
    reach = int(radius + 1)
    steps = np.arange(-reach, reach + 1, dtype=np.float32)
    disc = (radius + 0.5 - np.hypot(steps, steps[:, None])).clip(0, 1)
    planes = np.asarray(image, np.float32).transpose(2, 0, 1)
    padded = np.pad(planes, ((0, 0), (reach, reach), (reach, reach)), "edge")
    shape = [fft.next_fast_len(side, real=True) for side in padded.shape[1:]]
    spread = fft.irfft2(fft.rfft2(padded, shape) * fft.rfft2(disc / disc.sum(), shape), shape)
    inside = spread[:, 2 * reach :, 2 * reach :][:, : image.height, : image.width]
    return as_image(inside.transpose(1, 2, 0))


def _exposed(image: Image.Image, log_gain: float, rng: Random) -> Image.Image:
    """By gain, by offset or by gamma."""
    form = rng.random()
    if form < 0.7:
        return with_curves(image, lambda level: level * np.exp(log_gain))
    if form < 0.85:
        return with_curves(image, lambda level: level + 75 * log_gain)
    return with_curves(image, lambda level: 255 * (level / 255) ** np.exp(-log_gain))
