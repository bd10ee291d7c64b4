"""The few small pieces of an image that scoring looks at. Their cost barely grows with its size."""

import hashlib
import io
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.uen.geometry import VIEW

OVERVIEW = 96
OUTLINE = 96
BLOCK_SIDE = 16
BLOCKS_PER_SIDE = 8
MOSAIC = BLOCKS_PER_SIDE * BLOCK_SIDE
JPEG_GRID = 8
PREVIEW_SIDE = 128
# Beyond this, a frame is sampled before it is averaged.
MAX_AVERAGED_SIDE = 768
# Up to this height, converting the whole frame is quicker than cutting strips from it.
MAX_CONVERTED_HEIGHT = 512
IGNORED_COLOR = "gray"

Area = tuple[float, float, float, float]  # left, top, right, bottom, as shares of the frame
Pixels = NDArray[np.uint8]
_NOTHING = np.empty(0, np.uint8)


class Views(NamedTuple):
    width: int
    height: int
    thumbnail: Pixels  # (32, 32, 3)
    tiles: Pixels | None  # (tiles, 32, 32, 3); None where each would be the thumbnail again
    overview: Pixels  # (96, 96, 3) single pixels from all over the frame, not averaged
    blocks: Pixels  # (128, 128) a mosaic of native 16x16 blocks of luma, from edge to edge
    outline: Pixels  # (96, 96) the whole frame's luma, averaged down
    digest: int
    preview: bytes | None


def without_areas(image: Image.Image, ignore: Sequence[Area]) -> Image.Image:
    if ignore:
        image = image.copy()  # it may be the caller's own
        for area in ignore:
            image.paste(IGNORED_COLOR, _box(area, image.size))
    return image


def cut_views(
    image: Image.Image, tiles: int, ignore: Sequence[Area], preview: bool, *, lean: bool = False
) -> Views:
    """Views of an RGB or L image. Tiles keep clear of the areas in `ignore`.

    If `lean`, the overview, blocks and outline are empty where they follow from the thumbnail.
    """
    width, height = image.size
    if min(image.size) < VIEW:
        image = image.resize((max(width, VIEW), max(height, VIEW)), Image.Resampling.BICUBIC)

    is_thumbnail = image.size == (VIEW, VIEW)
    # A copy, because saving is not thread-safe, and the caller may give one image twice.
    small = image.copy() if is_thumbnail else _averaged_down(image)
    thumbnail = _rgb(
        small if is_thumbnail else small.resize((VIEW, VIEW), Image.Resampling.BICUBIC)
    )
    blocks = _blocks(image)
    digest = hashlib.sha256(thumbnail.tobytes() + blocks.tobytes()).digest()
    if lean and is_thumbnail:
        overview = blocks = outline = _NOTHING
    else:
        overview = _rgb(image.resize((OVERVIEW, OVERVIEW), Image.Resampling.NEAREST))
        outline = _pixels(small.convert("L").resize((OUTLINE, OUTLINE), Image.Resampling.BILINEAR))
    return Views(
        width,
        height,
        thumbnail,
        None if is_thumbnail else _tiles(image, tiles, ignore),
        overview,
        blocks,
        outline,
        int.from_bytes(digest[:8], signed=True),
        _jpeg(small) if preview else None,
    )


def _tiles(image: Image.Image, count: int, ignore: Sequence[Area]) -> Pixels:
    return np.array([_rgb(image.crop(b)) for b in _tile_boxes(image.size, count, tuple(ignore))])


def _rgb(image: Image.Image) -> Pixels:
    return _pixels(image if image.mode == "RGB" else image.convert("RGB"))


def _pixels(image: Image.Image) -> Pixels:
    """Half the time of `np.asarray`, for an image this small."""
    shape = (image.height, image.width, 3) if image.mode == "RGB" else (image.height, image.width)
    return np.frombuffer(image.tobytes(), np.uint8).reshape(shape)


def _averaged_down(image: Image.Image) -> Image.Image:
    if max(image.size) > MAX_AVERAGED_SIDE:
        size = (min(image.width, MAX_AVERAGED_SIDE), min(image.height, MAX_AVERAGED_SIDE))
        image = image.resize(size, Image.Resampling.NEAREST)
    # Pillow is twice as quick with one factor for both sides; only a narrow side gets its own.
    factor = -(-max(image.size) // PREVIEW_SIDE)
    across, down = (min(factor, max(1, side // (2 * VIEW))) for side in image.size)
    return image.reduce((across, down))


def _jpeg(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "JPEG", quality=80, comment=b"")  # or the original's comment is kept
    return buffer.getvalue()


def _blocks(image: Image.Image) -> Pixels:
    rows = block_lines(image.height)
    if image.height <= MAX_CONVERTED_HEIGHT:
        luma = _pixels(image.convert("L")).take(rows, axis=0)
    else:
        strips = (
            image.crop((0, top, image.width, top + BLOCK_SIDE))
            for top in rows[::BLOCK_SIDE].tolist()
        )
        luma = np.concatenate([_pixels(strip.convert("L")) for strip in strips])
    return luma.take(block_lines(image.width), axis=1)


@lru_cache(maxsize=1024)
def block_lines(length: int) -> NDArray[np.intp]:
    starts = np.linspace(0, (length - BLOCK_SIDE) // JPEG_GRID, BLOCKS_PER_SIDE).round() * JPEG_GRID
    return (starts[:, None] + np.arange(BLOCK_SIDE)).astype(np.intp).ravel()


@lru_cache(maxsize=1024)
def _tile_boxes(
    size: tuple[int, int], count: int, ignore: tuple[Area, ...]
) -> list[tuple[int, int, int, int]]:
    """The centre first, then evenly scattered places; those in an ignored area come last."""
    # Multiples of the plastic number's inverse powers never cluster, however many are taken.
    places = (0.5 + np.arange(8 * count)[:, None] * (0.7548776662, 0.5698402910)) % 1
    corners = ((0.1 + 0.8 * places) * (np.array(size) - VIEW) / JPEG_GRID).astype(int) * JPEG_GRID
    boxes = [(left, top, left + VIEW, top + VIEW) for left, top in corners.tolist()]
    ignored = [_box(area, size) for area in ignore]
    return sorted(boxes, key=lambda box: any(_overlap(box, other) for other in ignored))[:count]


def _box(area: Area, size: tuple[int, int]) -> tuple[int, int, int, int]:
    """The pixels that `area` touches."""
    left, top = np.floor(np.multiply(area[:2], size)).astype(int).tolist()
    right, bottom = np.ceil(np.multiply(area[2:], size)).astype(int).tolist()
    return left, top, right, bottom


def _overlap(a: Sequence[int], b: Sequence[int]) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]
