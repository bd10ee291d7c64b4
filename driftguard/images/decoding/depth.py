"""Getting at the stored samples of files with more than 8 bits a channel."""

import math
import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ImageFile

from driftguard.images.decoding.formats import open_image
from driftguard.images.decoding.tones import FULL_16_BIT, ValueRange

_OTHER_BYTE_ORDER = {"B": "L", "L": "B", "N": "B" if sys.byteorder == "little" else "L"}


def declared_range(unloaded: ImageFile.ImageFile) -> ValueRange | None:
    """The range of the decoded samples, for a file that states its own white level."""
    if _raw_mode(unloaded) == "I;12":
        return (0, 4095)
    if 255 < (white := _netpbm_white(unloaded)) < 65535:
        # Pillow, which is left the kind that is written as text, stretches it to 16 bits.
        return (0, white) if is_deep_netpbm(unloaded) else FULL_16_BIT
    return None


def is_deep_netpbm(unloaded: ImageFile.ImageFile) -> bool:
    return _netpbm_white(unloaded) > 255 and unloaded.tile[0].codec_name == "ppm"


def netpbm_samples(unloaded: ImageFile.ImageFile, content: bytes) -> NDArray[np.uint16]:
    """Pillow decodes these in Python, at seconds a megapixel, and keeps 8 bits of colour."""
    shape = (unloaded.height, unloaded.width, len(unloaded.getbands()))
    return np.frombuffer(content, ">u2", math.prod(shape), unloaded.tile[0].offset).reshape(shape)


def _netpbm_white(unloaded: ImageFile.ImageFile) -> int:
    if unloaded.format != "PPM" or unloaded.mode not in ("I", "RGB"):
        return 0
    tile: Any = unloaded.tile[0]
    return 0 if tile.codec_name == "raw" else int(tile.args[-1])


def is_deep_colour(unloaded: ImageFile.ImageFile) -> bool:
    return _raw_mode(unloaded)[:-1] in ("RGB;16", "RGBA;16", "RGBX;16")


def deep_colour_samples(content: bytes) -> NDArray[np.uint16]:
    """All 16 bits of a colour file, of which Pillow keeps only the high byte.

    Decoding once more, with the byte order reversed, makes it keep the low byte instead.
    """
    high, low = open_image(content), open_image(content)
    mode = _raw_mode(low)
    swapped = mode[:-1] + _OTHER_BYTE_ORDER[mode[-1]]
    low.tile = [
        tile._replace(args=(swapped, *tile.args[1:]) if isinstance(tile.args, tuple) else swapped)
        for tile in low.tile
    ]
    samples = np.array(high, np.uint16)
    samples <<= 8
    samples |= np.asarray(low)
    return samples


def _raw_mode(unloaded: ImageFile.ImageFile) -> str:
    arguments = unloaded.tile[0].args if unloaded.tile else None
    return str(arguments[0] if isinstance(arguments, tuple) and arguments else arguments)
