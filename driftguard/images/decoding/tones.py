"""Bringing samples of any depth and colour model to 8-bit grey or RGB."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from driftguard.images.item import UnreadableImage

ValueRange = tuple[float, float]

FULL_16_BIT: ValueRange = (0, 65535)
_OVERSHOOT = 0.25  # resampling and sharpening push floats a little past 0 and 1


def is_default(value_range: ValueRange) -> bool:
    return tuple(value_range) == FULL_16_BIT


def to_eight_bits(samples: NDArray[Any], value_range: ValueRange) -> NDArray[np.uint8]:
    """Map one fixed range to 0..255. Samples that evidently have another range are refused."""
    if samples.dtype == np.uint8:
        return samples
    if samples.dtype == np.bool_:
        return samples.astype(np.uint8) * np.uint8(255)
    low, high = _range_of(samples, value_range)
    scaled = samples.astype(np.float32)
    scaled -= low
    scaled *= 255 / (high - low)
    return np.rint(scaled.clip(0, 255, out=scaled), out=scaled).astype(np.uint8)


def _range_of(samples: NDArray[Any], value_range: ValueRange) -> ValueRange:
    if samples.dtype.kind == "u" and samples.dtype.itemsize == 2:
        return value_range
    least, most = float(samples.min()), float(samples.max())
    if not np.isfinite([least, most]).all():
        raise UnreadableImage("the image holds NaN or infinite values")
    is_float = samples.dtype.kind == "f"
    if not is_default(value_range):
        fits = not (is_float and 0 < most <= 1 and value_range[1] >= 255)
    elif is_float:
        value_range = (0, 1)
        fits = least >= -_OVERSHOOT and most <= 1 + _OVERSHOOT
    else:  # wide integers that stay under 256 are 8-bit data more often than a dark frame
        fits = least >= 0 and most <= 65535 and not 0 < most <= 255
    if not fits:
        raise UnreadableImage(
            f"its {samples.dtype.name} values run from {least:g} to {most:g}, which does not suit "
            f"the range {value_range[0]:g} to {value_range[1]:g}: pass uint8 pixels without "
            "normalisation, or set value_range"
        )
    return value_range


def to_grey_or_rgb(image: Image.Image) -> Image.Image:
    """An 8-bit image as it looks on a white page; the same object if it is already so."""
    if image.has_transparency_data:
        return _on_white(image)
    if image.mode in ("RGB", "L"):
        return image
    if image.mode == "CMYK" and (transform := _ink_to_srgb(image.info.get("icc_profile"))):
        return transform.apply(image)
    return image.convert("L" if image.mode == "1" else "RGB")


def _on_white(image: Image.Image) -> Image.Image:
    mode = "L" if image.mode in ("1", "L", "LA", "La") else "RGB"
    layer = image if image.mode == f"{mode}A" else image.convert(f"{mode}A")
    page = Image.new(mode, image.size, "white")
    page.paste(layer, mask=layer)
    return page


@lru_cache(maxsize=4)
def _ink_to_srgb(profile: bytes | None) -> ImageCms.ImageCmsTransform | None:
    if not profile:
        return None
    try:
        return ImageCms.ImageCmsTransform(
            ImageCms.ImageCmsProfile(BytesIO(profile)),
            ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")),
            "CMYK",
            "RGB",
            flags=ImageCms.Flags.NOCACHE,  # which makes it safe to share between threads
        )
    except (OSError, ValueError):
        return None  # a damaged profile does not lose the image
