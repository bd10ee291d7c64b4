"""Things on the lens or just in front of it."""

import numpy as np
from PIL import Image, ImageFilter, ImageStat

from driftguard.diagnosis.faults.painting import (
    MASK_SIDE,
    Floats,
    Random,
    as_image,
    between,
    coordinates,
    mottle,
    overlaid,
    plain,
)


def cover(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """A sheet, a label or a hand, of any colour: over a side, a corner or the middle."""
    share, form = between(0.12, 0.5, strength), rng.random()
    angle = rng.integers(4) * np.pi / 2 + (rng.uniform(-0.8, 0.8) if rng.random() < 0.4 else 0)
    centre = rng.uniform(0.2, 0.8, 2) if form < 0.7 else rng.integers(2, size=2)
    along, across = coordinates(image, centre, angle)
    stretch = np.exp(rng.normal(0, 0.3))
    if form < 0.25:
        distance = along
    elif form < 0.37:  # a cable or a bar
        distance, share = np.abs(along), share / 2
    elif rng.random() < 0.65:
        distance = np.maximum(np.abs(along) * stretch, np.abs(across) / stretch)
    else:
        distance = np.hypot(along * stretch, across / stretch)
    distance = distance + rng.choice([0, 0, 0.03]) * mottle(rng, 5)
    inside = (np.quantile(distance, share) - distance) / between(0.004, 0.08, rng.random())
    opacity = (0.5 + inside).clip(0, 1) * min(1, rng.uniform(0.8, 1.4))

    level = rng.uniform(0, 50) if rng.random() < 0.5 else rng.uniform(50, 245)
    shade = level * np.exp(rng.normal(0, rng.choice([0, 0.08, 0.3]), 3))
    if rng.random() < 0.45:  # lit by the scene's own light
        shade *= np.mean(ImageStat.Stat(image).mean) / 160
    folds = rng.choice([0, 0.03, 0.1]) * mottle(rng, int(rng.integers(2, 12)))
    sheet = shade * (1 + folds[..., None]) + rng.choice([0, 2, 5]) * mottle(rng, 64)[..., None]
    return overlaid(image, as_image(sheet), opacity)


def wrapping(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """A bag or a cloth over nearly all of the lens. Some light comes through, in patches."""
    behind = np.asarray(image.resize((6, 6)).resize((MASK_SIDE,) * 2, Image.Resampling.BICUBIC))
    shade = rng.uniform(15, 220) * np.exp(rng.normal(0, 0.12, 3))
    folds = between(0.04, 0.3, rng.random()) * mottle(rng, int(rng.integers(3, 30)))
    sheet = (shade + rng.uniform(0, 0.7) * (behind - shade)) * np.exp(folds)[..., None]
    opacity = (between(0.85, 1.3, strength) + 0.15 * mottle(rng, 3)).clip(0, 1)
    return overlaid(image, as_image(sheet), opacity)


def dirt(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """One dark spot, or a few. They are too near the lens to be sharp."""
    radius = between(0.07, 0.22, strength)
    spots = [
        _spot(image, radius * size, rng)
        for size in (1, 0.7, 0.5, 0.4)[: rng.choice([1, 1, 1, 2, 4])]
    ]
    shade = rng.uniform(0, 45) * np.array([1, 0.85, 0.65]) ** rng.uniform(0, 1.5)
    shade *= min(1, np.mean(ImageStat.Stat(image).mean) / 100)  # it is no lamp by night
    return overlaid(image, plain(shade), np.max(spots, axis=0) * min(1, rng.uniform(0.6, 1.15)))


def water(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """A drop that smears what is behind it, and may magnify it or turn it over."""
    radius, centre = between(0.12, 0.32, strength), rng.uniform(0.2, 0.8, 2)
    small = image.resize((128, 128), Image.Resampling.BILINEAR)
    zoom = rng.choice([1, 1, rng.uniform(0.5, 0.9), -rng.uniform(0.7, 1.5)])
    left, top = 128 * centre * (1 - zoom)
    seen = Image.Transform.AFFINE, (zoom, 0, left, 0, zoom, top)
    bent = small.transform(small.size, *seen, fillcolor=small.getpixel((64, 64)))
    smear = bent.filter(ImageFilter.GaussianBlur(between(1.5, 8, rng.random())))
    sheen = rng.choice([0, 1]) * rng.uniform(0, 0.15)
    layer = as_image(np.asarray(smear) * (1 - sheen) + 255 * sheen)
    return overlaid(image, layer, (1.5 * _spot(image, radius, rng, centre)).clip(max=1))


def glare(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    spot = _spot(image, between(0.14, 0.3, strength), rng)
    return overlaid(image, plain(rng.uniform(235, 255, 3)), spot * rng.uniform(0.8, 1))


def _spot(image: Image.Image, radius: float, rng: Random, centre: Floats | None = None) -> Floats:
    """Opacity that has fallen to half at `radius`, gently or abruptly."""
    centre = rng.uniform(0.12, 0.88, 2) if centre is None else centre
    along, across = coordinates(image, centre, rng.uniform(0, np.pi))
    stretch = np.exp(rng.normal(0, 0.2))
    distance = np.hypot(along * stretch, across / stretch) / radius
    distance *= np.exp(rng.choice([0, 0.1, 0.2]) * mottle(rng, 10))
    opacity: Floats = 0.5 ** (distance.clip(max=4) ** between(2, 10, rng.random()))
    return opacity
