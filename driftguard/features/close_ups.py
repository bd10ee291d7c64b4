"""What is kept of a few images so that a report can show a fault, which a preview hides.

Crops lie at the same places in every frame, so that any two close-ups can be compared.
"""

import io
import zlib
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.features.views import JPEG_GRID, Area

PICTURE_SIDE = 720
MAX_PICTURE_BYTES = 58_000  # two go with an alert
CROP_SIDE, CROPS_PER_SIDE = 104, 3
SAMPLED_ONE_IN = 256


class Crop(NamedTuple):
    area: Area
    image: Image.Image


class CloseUp(NamedTuple):
    picture: bytes  # JPEG, of the whole frame
    crops: bytes  # PNG: a mosaic of native pixels

    @classmethod
    def of(cls, image: Image.Image) -> "CloseUp":
        """From an RGB or L image whose ignored areas are blank."""
        (lefts, width), (tops, height) = _strips(image.width), _strips(image.height)
        mosaic = Image.new(image.mode, (len(lefts) * width, len(tops) * height))
        for row, top in enumerate(tops):
            for column, left in enumerate(lefts):
                crop = image.crop((left, top, left + width, top + height))
                mosaic.paste(crop, (column * width, row * height))
        return cls(_picture(image), png(mosaic))

    def cut(self, size: tuple[int, int]) -> list[Crop]:
        """Row by row. `size` is that of the frame."""
        mosaic = Image.open(io.BytesIO(self.crops), formats=["PNG"])
        width, height = (min(side, CROP_SIDE) for side in size)
        return [
            Crop(
                (left / size[0], top / size[1], (left + width) / size[0], (top + height) / size[1]),
                mosaic.crop((x, y, x + width, y + height)),
            )
            for top, y in _starts(size[1])
            for left, x in _starts(size[0])
        ]


def is_sampled(digest: int) -> bool:
    """Whether scoring keeps its close-up."""
    return digest % SAMPLED_ONE_IN == 0


def png(image: Image.Image) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, "PNG", compress_level=1, compress_type=zlib.Z_RLE, icc_profile=None)
    return buffer.getvalue()


def _picture(image: Image.Image) -> bytes:
    side = PICTURE_SIDE
    while True:
        if (scale := side / max(image.size)) < 1:
            size = max(1, round(scale * image.width)), max(1, round(scale * image.height))
            image = image.resize(size, Image.Resampling.BILINEAR, reducing_gap=1)
        for quality in (85, 65):
            buffer = io.BytesIO()
            image.save(buffer, "JPEG", quality=quality, comment=b"")
            if buffer.tell() <= MAX_PICTURE_BYTES:
                return buffer.getvalue()
        side = max(image.size) * 4 // 5


def _strips(length: int) -> tuple[list[int], int]:
    """Where the mosaic's strips start in the frame, and their width. A short side is kept whole."""
    if length <= CROPS_PER_SIDE * CROP_SIDE:
        return [0], length
    return _corners(length).tolist(), CROP_SIDE


def _starts(length: int) -> list[tuple[int, int]]:
    """Of each crop: in the frame, and in the mosaic."""
    whole = len(_strips(length)[0]) == 1
    corners = _corners(length).tolist()
    return [(at, at if whole else index * CROP_SIDE) for index, at in enumerate(corners)]


def _corners(length: int) -> NDArray[np.intp]:
    """On the JPEG grid, and away from the edges, which lenses soften and cameras write on."""
    centres = np.linspace(0.22, 0.78, CROPS_PER_SIDE) * length
    corners = (centres - CROP_SIDE / 2).clip(0, max(0, length - CROP_SIDE))
    return np.asarray(corners // JPEG_GRID * JPEG_GRID, np.intp)
