"""From a file's bytes, a PIL image or an array to an upright 8-bit image."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import ExifTags, Image

from driftguard.images.decoding import caps
from driftguard.images.decoding.depth import (
    declared_range,
    deep_colour_samples,
    is_deep_colour,
    is_deep_netpbm,
    netpbm_samples,
)
from driftguard.images.decoding.formats import UnusualTiff, open_image
from driftguard.images.decoding.tiff import tiff_samples
from driftguard.images.decoding.tones import (
    FULL_16_BIT,
    ValueRange,
    is_default,
    to_eight_bits,
    to_grey_or_rgb,
)
from driftguard.images.item import Content, UnreadableImage
from driftguard.images.limits import check_pixels

MAX_PIXELS = 80_000_000
CHANNEL_COUNTS = (1, 3, 4)

_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


def decode(
    content: Content, *, value_range: ValueRange = FULL_16_BIT, max_pixels: int = MAX_PIXELS
) -> Image.Image:
    """A loaded, upright image in mode "RGB" or "L", or `UnreadableImage` with the reason.

    The result may be, or share memory with, the caller's own image: do not change it in place.
    """
    try:
        if isinstance(content, bytes):
            return _from_file(content, value_range, max_pixels)
        if isinstance(content, Image.Image):
            return _from_image(content, value_range, max_pixels)
        return _from_array(content, value_range, max_pixels)
    except (UnreadableImage, MemoryError):
        raise
    except Image.DecompressionBombError:
        ceiling = 2 * (Image.MAX_IMAGE_PIXELS or 0)
        setting = "max_pixels" if max_pixels <= ceiling else "PIL.Image.MAX_IMAGE_PIXELS"
        raise UnreadableImage(
            f"the image has more than the {min(max_pixels, ceiling):,} pixels that {setting} allows"
        ) from None
    except Exception as error:  # Pillow's decoders raise nearly every type on damaged data
        raise UnreadableImage(f"the image is damaged or cut short ({error})") from error


def _from_file(content: bytes, value_range: ValueRange, max_pixels: int) -> Image.Image:
    try:
        image = open_image(content)
    except UnusualTiff:
        samples, orientation = tiff_samples(content, max_pixels)
        return _turned(_from_array(samples, value_range, max_pixels), orientation)
    check_pixels(*image.size, max_pixels)
    caps.allow_for(image.width * image.height)
    value_range = declared_range(image) or value_range
    if is_deep_netpbm(image):
        return _from_array(netpbm_samples(image, content), value_range, max_pixels)
    if is_deep_colour(image) and not is_default(value_range):
        return _upright(_from_array(deep_colour_samples(content), value_range, max_pixels), image)
    return _from_image(image, value_range, max_pixels)


def _from_image(image: Image.Image, value_range: ValueRange, max_pixels: int) -> Image.Image:
    check_pixels(*image.size, max_pixels)
    image.load()
    if not image.mode.startswith(("I", "F")):
        return _upright(to_grey_or_rgb(image), image)
    samples = np.asarray(image)
    if image.format == "PPM" and image.mode == "I":
        samples = samples.astype(np.uint16)  # Pillow widens a 16-bit PGM
    return _upright(Image.fromarray(to_eight_bits(samples, value_range)), image)


def _from_array(array: NDArray[Any], value_range: ValueRange, max_pixels: int) -> Image.Image:
    if array.dtype.kind not in "buif":
        raise UnreadableImage(f"an array of {array.dtype.name} does not hold pixels")
    shape = array.shape
    if array.ndim == 3 and shape[2] not in CHANNEL_COUNTS:  # channels first
        array = array.transpose(1, 2, 0)
    if array.ndim != 2 and (array.ndim != 3 or array.shape[2] not in CHANNEL_COUNTS):
        raise UnreadableImage(f"an array of shape {shape} is not an image with 1, 3 or 4 channels")
    check_pixels(array.shape[1], array.shape[0], max_pixels)
    if array.shape[2:] == (1,):
        array = array[..., 0]
    pixels = to_eight_bits(array, value_range)
    if array.shape[2:] == (4,) and array.dtype.kind == "u" and array.dtype.itemsize == 2:
        pixels[..., 3] = array[..., 3] >> 8  # opacity spans 16 bits, whatever the tones do
    return to_grey_or_rgb(Image.fromarray(pixels))


def _upright(pixels: Image.Image, original: Image.Image) -> Image.Image:
    # ImageOps.exif_transpose also rewrites the metadata, and fails where that is malformed.
    try:
        original.load()  # a TIFF turns itself as it loads, and then drops the tag
        orientation = original.getexif().get(ExifTags.Base.Orientation, 1)
    except Exception:
        return pixels
    return _turned(pixels, orientation)


def _turned(pixels: Image.Image, orientation: int) -> Image.Image:
    return pixels.transpose(_UPRIGHT[orientation]) if orientation in _UPRIGHT else pixels
