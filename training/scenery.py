"""Generated scenes: overlapping shapes of all sizes, which have the statistics of photographs.

Some are cut from the two photographs that scikit-learn ships (CC BY 2.0, by danielbuechele and
vultilion), which bring real textures.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_images

from driftguard.diagnosis.faults.painting import Floats, Random, as_image, between, mottle

Size = tuple[int, int]


class Style(NamedTuple):
    """What the pictures of one source have in common."""

    tint: Floats
    colorfulness: float
    contrast: float
    shapes: int
    texture: float
    upright_share: float  # of the shapes: built things have level edges
    photo_share: float

    @classmethod
    def draw(cls, rng: Random) -> "Style":
        return cls(
            np.exp(rng.normal(0, 0.03, 3) + rng.normal(0.04, 0.07) * np.array([1, 0, -1])),
            between(0.03, 0.35, rng.random()),
            rng.uniform(0.25, 0.85),
            int(between(12, 900, rng.random())),
            between(0.02, 0.3, rng.random()),
            rng.random(),
            rng.choice([0, 0.3, 0.8]),
        )


class Scene(NamedTuple):
    colors: Image.Image
    traits: Floats  # (height, width, 4) from 0 to 1, and constant over each shape


def draw_scene(rng: Random, size: Size, style: Style) -> Scene:
    double = (2 * size[0], 2 * size[1])  # so that edges come out smooth
    colors = Image.new("RGB", double, _color(rng, style))
    traits = Image.new("RGBA", double, (128,) * 4)
    pens = ImageDraw.Draw(colors), ImageDraw.Draw(traits)
    # Most scenes have a floor or a wall with little on it.
    busy, spread = rng.uniform(0.2, 0.8, 2), rng.uniform(0.12, 0.6, 2)
    for extent in np.sort(0.5 * np.arange(1, style.shapes + 1) ** -rng.uniform(0.45, 0.7))[::-1]:
        centre = rng.random(2) if extent > 0.15 else rng.normal(busy, spread)
        corners = _outline(rng, centre * double, extent * max(double), style)
        pens[0].polygon(corners, _color(rng, style))
        pens[1].polygon(corners, tuple(rng.integers(256, size=4).tolist()))
    maps = np.stack([np.asarray(band.reduce(2), np.float32) / 255 for band in traits.split()], -1)
    shading = 0.2 * field(rng, size, 4) + 3 * style.texture * maps[..., 3] ** 2 * texture(rng, size)
    picture = as_image(np.asarray(colors.reduce(2)) * np.exp(shading)[..., None])
    if rng.random() < style.photo_share:
        picture = Image.blend(picture, _photograph(rng, size, style), min(1, rng.uniform(0.6, 1.5)))
    return Scene(picture, maps)


def field(rng: Random, size: Size, cells: int) -> Floats:
    return np.asarray(Image.fromarray(mottle(rng, cells)).resize(size, Image.Resampling.BILINEAR))


def texture(rng: Random, size: Size) -> Floats:
    """Equally strong at every scale, down to the pixel."""
    fine = rng.standard_normal(size[::-1], np.float32)
    return np.asarray((fine + sum(field(rng, size, cells) for cells in (12, 32, 90))) / 2)


def _outline(rng: Random, centre: Floats, extent: float, style: Style) -> list[float]:
    upright = rng.random() < style.upright_share
    count = 4 if upright else int(rng.choice([3, 4, 7, 16]))
    angles = (np.arange(count) + 0.5) * 2 * np.pi / count
    stretch = np.exp(rng.normal(0, 0.8))
    points = extent * (np.cos(angles) * stretch + 1j * np.sin(angles) / stretch)
    points *= np.exp(1j * rng.normal(0, 0.04 if upright else 2))
    return list((np.column_stack([points.real, points.imag]) + centre).ravel())


def _color(rng: Random, style: Style) -> tuple[int, ...]:
    hue = rng.normal(0, 0.55, 3) + rng.normal(0, 0.9) * np.array([1, 0, -1])
    logs = rng.normal(0, style.contrast) + style.colorfulness * hue
    return tuple((105 * style.tint * np.exp(logs)).clip(0, 255).astype(int).tolist())


def _photograph(rng: Random, size: Size, style: Style) -> Image.Image:
    photo = _photographs()[int(rng.random() < 0.25)]
    extent = np.array(photo.size) * rng.uniform(0.4, 1, 2)
    left, top = (photo.size - extent) * rng.random(2)
    cut = photo.resize(size, box=(left, top, left + extent[0], top + extent[1]))
    levels = np.asarray(cut, np.float32)[:, :: rng.choice([-1, 1]), :: rng.choice([-1, 1])]
    grey = levels.mean(axis=2, keepdims=True)
    return as_image((grey + (levels - grey) * 3 * style.colorfulness) * style.tint)


@cache
def _photographs() -> list[Image.Image]:
    return [Image.fromarray(pixels) for pixels in load_sample_images().images]
