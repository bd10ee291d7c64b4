"""What the faults are drawn with."""

import io
import zlib
from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Random = np.random.Generator
Floats = NDArray[np.floating]
# From an RGB image, a strength and the source of every other choice to the changed image.
Change = Callable[[Image.Image, float, Random], Image.Image]
JpegTables = dict[int, Any]

MASK_SIDE = 96  # masks are drawn this small and enlarged, so their cost does not grow
_GRAIN_SIDE = 512


def between(plain: float, severe: float, strength: float) -> float:
    """The geometric step from `plain`, at strength 0, to `severe`, at 1, and on past either."""
    return float(plain * (severe / plain) ** strength)


def with_curves(image: Image.Image, curve: Callable[[Floats], Floats]) -> Image.Image:
    """`curve` takes the levels (256, 1) to those of one channel or of three."""
    levels = np.broadcast_to(curve(np.arange(256.0)[:, None]), (256, 3))
    return image.point(levels.T.round().clip(0, 255).astype(int).ravel().tolist())


def as_image(levels: Floats) -> Image.Image:
    return Image.fromarray((levels + 0.5).clip(0, 255).astype(np.uint8))


def coordinates(image: Image.Image, centre: ArrayLike, angle: float = 0) -> tuple[Floats, Floats]:
    """Of a mask's pixels about `centre`, along turned axes, in units of the frame's mean side."""
    x, y = np.asarray(centre)
    stretch = np.sqrt(image.width / image.height)
    steps = (np.arange(MASK_SIDE) + 0.5) / MASK_SIDE
    across, down = (steps - x) * stretch, (steps[:, None] - y) / stretch
    cos, sin = np.cos(angle), np.sin(angle)
    return across * cos + down * sin, down * cos - across * sin


def mottle(rng: Random, cells: int, side: int = MASK_SIDE) -> Floats:
    """A smooth random field of about unit size, which changes `cells` times across the frame."""
    coarse = Image.fromarray(rng.normal(size=(cells, cells)).astype(np.float32))
    return np.asarray(coarse.resize((side, side), Image.Resampling.BICUBIC))


def overlaid(image: Image.Image, layer: Image.Image, opacity: Floats) -> Image.Image:
    mask = as_image(255 * opacity).resize(image.size, Image.Resampling.BILINEAR)
    return Image.composite(layer.resize(image.size, Image.Resampling.BILINEAR), image, mask)


def plain(color: ArrayLike) -> Image.Image:
    return as_image(np.broadcast_to(np.asarray(color, float), (1, 1, 3)))


def fresh_random(image: Image.Image) -> Random:
    """For what differs from frame to frame of one fault, such as noise."""
    return np.random.default_rng(
        zlib.crc32(image.resize((16, 16), Image.Resampling.NEAREST).tobytes())
    )


def grain(rng: Random, height: int, width: int, channels: int) -> Floats:
    """Standard normal noise. Cutting it from one sheet is ten times as quick as drawing it."""
    top, left = rng.integers(_GRAIN_SIDE, size=2)
    rows = _grain_sheet()[..., :channels].take(np.arange(top, top + height), axis=0, mode="wrap")
    return rows.take(np.arange(left, left + width), axis=1, mode="wrap")


def as_jpeg(image: Image.Image, **options: Any) -> Image.Image:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", **options)
    return Image.open(buffer).convert("RGB")


@cache
def _grain_sheet() -> Floats:
    return np.random.default_rng(0).standard_normal((_GRAIN_SIDE, _GRAIN_SIDE, 3), np.float32)
