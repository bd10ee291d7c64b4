"""Faults of the mount: the picture is sound, but not where it was."""

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from driftguard.diagnosis.faults.painting import Random, between

_TURNS = (
    *[Image.Transpose.ROTATE_180] * 3,
    *[Image.Transpose.FLIP_TOP_BOTTOM] * 2,
    Image.Transpose.FLIP_LEFT_RIGHT,
    Image.Transpose.ROTATE_90,
    Image.Transpose.ROTATE_270,
)


def turn(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return image.transpose(_TURNS[rng.integers(len(_TURNS))])


def knock(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    direction = rng.uniform(0, 2 * np.pi) if rng.random() < 0.6 else rng.integers(4) * np.pi / 2
    shift = between(0.04, 0.3, strength) * np.array([np.cos(direction), np.sin(direction)])
    return reframed(image, rng, shift, degrees=rng.choice([0, 0, 2]) * rng.normal())


def swing(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    """So far that nothing is where it was. Pieces of the old view stand in for the new one."""
    steps = (rng.uniform(0.25, 0.75, 2) * image.size[::-1]).astype(int)
    rolled = np.roll(np.asarray(image)[:, ::-1], steps, axis=(0, 1))
    return reframed(Image.fromarray(rolled), rng, degrees=rng.normal(0, 8), factor=1.2)


def tilt(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    return reframed(image, rng, degrees=between(3, 15, strength) * rng.choice([-1, 1]))


def zoom(image: Image.Image, strength: float, rng: Random) -> Image.Image:
    factor = 1 + between(0.12, 1, strength)
    return reframed(image, rng, rng.uniform(-0.5, 0.5, 2) * (1 - 1 / factor), factor=factor)


def reframed(
    image: Image.Image,
    rng: Random,
    shift: ArrayLike = (0, 0),
    degrees: float = 0,
    factor: float = 1,
) -> Image.Image:
    """What lay outside the frame is unknown, so it is filled in one of several ways."""
    size, angle = np.array(image.size), np.radians(degrees)
    offset = np.asarray(shift) * size
    filling = rng.choice(["symmetric", "symmetric", "edge", "constant", "cropped"])
    if filling == "cropped" and factor == 1:
        factor = 1 + min(0.3, 2 * np.abs(shift).max()) + 1.3 * abs(angle)
    margin = int(np.abs(offset).max() + size.max() * abs(angle) / 2) + 2
    margins = ((margin, margin), (margin, margin), (0, 0))
    padded = np.pad(np.asarray(image), margins, "symmetric" if filling == "cropped" else filling)
    matrix = np.array([[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]) / factor
    origin = size / 2 + margin + offset - matrix @ size / 2
    if not degrees and factor == 1 and rng.random() < 0.7:
        left, top = origin.round().astype(int)
        return Image.fromarray(padded[top : top + image.height, left : left + image.width])
    affine = np.column_stack([matrix, origin]).ravel().tolist()
    smoothing = Image.Resampling.BILINEAR if rng.random() < 0.6 else Image.Resampling.BICUBIC
    return Image.fromarray(padded).transform(image.size, Image.Transform.AFFINE, affine, smoothing)
