"""Faults of fixed forms and strengths, from mild to severe, that a batch can be matched against."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.faults.painting import (
    Floats,
    as_image,
    as_jpeg,
    coordinates,
    fresh_random,
    grain,
    overlaid,
    plain,
    with_curves,
)
from driftguard.diagnosis.faults.whole_frame import defocused

COVER_SHADES = (8, 70, 128, 190, 250)
COVER_SHARES = (0.04, 0.14, 0.35)  # of the frame
# Shade, share and the width of the rim.
COVERS = tuple(product(COVER_SHADES, COVER_SHARES, (0.01, 0.25)))
_METHODS = (Image.Resampling.NEAREST, Image.Resampling.BILINEAR, Image.Resampling.BICUBIC)


class Specimen(NamedTuple):
    kind: CauseKind
    apply: Callable[[Image.Image], Image.Image]


def _curve(
    kind: CauseKind, gain: Floats | float = 1, offset: float = 0, power: float = 1
) -> Specimen:
    return Specimen(
        kind, partial(with_curves, curve=lambda level: 255 * (level / 255) ** power * gain + offset)
    )


def _tones() -> Iterator[Specimen]:
    for size in (0.15, 0.3, 0.5, 0.75, 1.2):
        yield _curve("darker", gain=np.exp(-size))
        yield _curve("darker", offset=-70 * size)
        yield _curve("darker", power=np.exp(0.8 * size))
        yield _curve("brighter", gain=np.exp(0.8 * size))
        yield _curve("brighter", offset=70 * size)
        yield _curve("brighter", power=np.exp(-0.8 * size))
        for pivot in (128, 215):
            yield _curve("contrast", gain=np.exp(-size), offset=-pivot * np.expm1(-size))
        for slope in (np.exp(-size), np.exp(0.7 * size)):
            yield Specimen("contrast", partial(_about_its_mean, slope=slope))


def _colors() -> Iterator[Specimen]:
    for hue in np.arange(6) * np.pi / 3:
        tint = np.cos(hue - np.arange(3) * 2 * np.pi / 3)
        yield _curve("color", gain=np.exp(0.07 * tint))
        yield _curve("color", gain=np.exp(0.2 * (tint - tint.max())))
        yield _curve("color", gain=np.exp(0.16 * (tint - tint.min())))
    # Lamps and white balance err mostly between warm and cool.
    for warmth in (-0.3, -0.17, -0.07, 0.07, 0.17, 0.3):
        yield _curve("color", gain=1 + warmth * np.array([1, 0, -1]))
    for left in (0, 0.3, 0.6, 1.6):
        yield Specimen("color", partial(_saturated, left=left))


def _details() -> Iterator[Specimen]:
    for radius in (0.6, 1, 1.7, 3, 6):
        yield Specimen("blur", partial(_filtered, lens=ImageFilter.GaussianBlur(radius)))
        yield Specimen("blur", partial(defocused, radius=2 * radius))
        for reach in ((2 * radius, 0), (0, 2 * radius)):
            yield Specimen("blur", partial(_filtered, lens=ImageFilter.BoxBlur(reach)))
    for radius in (1.2, 3):
        yield Specimen("blur", partial(_blurred_then_saved, radius=radius, quality=80))
    for sd in (2, 4, 8, 16, 32):
        for channels in (1, 3):
            yield Specimen("noise", partial(_noisy, sd=sd, channels=channels))
    for threshold in (2.9, 2.4, 1.8):
        yield Specimen("noise", partial(_speckled, threshold=threshold))
    for quality in (95, 88, 75, 55, 35, 22, 14, 7):
        yield Specimen("compression", partial(as_jpeg, quality=quality))
    for factor in (1.5, 2, 3, 4, 6):
        for method in _METHODS:
            yield Specimen("resolution", partial(_enlarged, factor=factor, method=method))
    for factor in (0.3, 0.45, 0.7, 2):
        yield Specimen("resolution", partial(_resized, factor=factor))


def _covers() -> Iterator[Specimen]:
    for shade, share, rim in COVERS:
        yield Specimen("obstruction", partial(_covered, shade=shade, share=share, rim=rim))


def _grid_shifts() -> Iterator[Specimen]:
    """Reversing an axis moves JPEG's blocks off their grid, unless they fit it exactly."""
    for down, across in ((0, 4), (3, 4)):
        yield Specimen("orientation", partial(_shifted, down=down, across=across))


def _filtered(image: Image.Image, lens: ImageFilter.MultibandFilter) -> Image.Image:
    return image.filter(lens)


def _resized(image: Image.Image, factor: float) -> Image.Image:
    return image.resize((round(image.width * factor), round(image.height * factor)))


def _about_its_mean(image: Image.Image, slope: float) -> Image.Image:
    mean = np.asarray(image).mean()
    return with_curves(image, lambda level: mean + slope * (level - mean))


def _saturated(image: Image.Image, left: float) -> Image.Image:
    return Image.blend(image.convert("L").convert("RGB"), image, left)


def _blurred_then_saved(image: Image.Image, radius: float, quality: int) -> Image.Image:
    return as_jpeg(image.filter(ImageFilter.GaussianBlur(radius)), quality=quality)


def _noisy(image: Image.Image, sd: float, channels: int) -> Image.Image:
    return as_image(
        np.asarray(image) + sd * grain(fresh_random(image), image.height, image.width, channels)
    )


def _speckled(image: Image.Image, threshold: float) -> Image.Image:
    normal = grain(fresh_random(image), image.height, image.width, 1)
    return as_image(np.asarray(image) + 255 * np.sign(normal) * (np.abs(normal) > threshold))


def _enlarged(image: Image.Image, factor: float, method: Image.Resampling) -> Image.Image:
    smaller = (round(image.width / factor), round(image.height / factor))
    down = Image.Resampling.BOX if method == Image.Resampling.NEAREST else method
    return image.resize(smaller, down).resize(image.size, method)


def _covered(image: Image.Image, shade: int, share: float, rim: float) -> Image.Image:
    along, across = coordinates(image, fresh_random(image).uniform(0.15, 0.85, 2))
    distance = np.maximum(np.abs(along), np.abs(across))
    inside = np.quantile(distance[::4, ::4], share) - distance
    return overlaid(image, plain(shade), (0.5 + inside / rim).clip(0, 1))


def _shifted(image: Image.Image, down: int, across: int) -> Image.Image:
    padded = np.pad(np.asarray(image), ((down, 0), (across, 0), (0, 0)), "reflect")
    return Image.fromarray(padded[: image.height, : image.width])


SPECIMENS = (*_tones(), *_colors(), *_details(), *_covers(), *_grid_shifts())
