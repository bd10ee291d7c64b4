"""Bringing samples of any depth and colour model to 8-bit grey or RGB."""

from functools import lru_cache
from io import BytesIO
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageCms

from driftguard.images.decoding.reading import noted
from driftguard.images.item import UnreadableImage

ValueRange = tuple[float, float]

FULL_16_BIT: ValueRange = (0, 65535)
_OVERSHOOT = 0.25  # resampling and sharpening push floats a little past 0 and 1
# A range that leaves no more grey levels is the wrong one. 14-bit data keeps 64 of them in 16 bits.
FEW_LEVELS, FEW_LEVELS_OF_16_BITS = 16, 65
_PROBED_SIDE = 16
_RARELY_OPAQUE = 0.02  # a band of data may saturate here and there


def is_default(value_range: ValueRange) -> bool:
    return tuple(value_range) == FULL_16_BIT


def picture_of(
    samples: NDArray[Any], value_range: ValueRange, *, is_settable: bool = True
) -> Image.Image:
    """From (height, width, 1, 3 or 4). Samples that evidently have another range are refused."""
    span = {}
    if samples.dtype == np.uint8:
        pixels = samples
    elif samples.dtype == np.bool_:
        pixels = samples.astype(np.uint8) * np.uint8(255)
    else:
        value_range = _range_of(samples, value_range)
        pixels = to_eight_bits(samples, value_range)
        span = span_of(samples[..., :3], value_range) if is_settable else {}
    if samples.shape[2] == 4 and samples.dtype.kind == "u" and samples.dtype.itemsize == 2:
        pixels[..., 3] = samples[..., 3] >> 8  # opacity spans 16 bits, whatever the tones do
    picture = to_grey_or_rgb(Image.fromarray(pixels[..., 0] if pixels.shape[2] == 1 else pixels))
    return noted(picture, **span) if span else picture


def span_of(samples: NDArray[Any], value_range: ValueRange) -> dict[str, float]:
    """For a `Reading`. Dead and hot pixels, and a border without data, lie outside it."""
    rows, columns = (-(-side // _PROBED_SIDE) for side in samples.shape[:2])
    probed = np.sort(samples[::rows, ::columns], axis=None).astype(np.float64)
    filled = probed[probed != 0]
    if len(filled) and filled[0] > 0.5 * filled[-1 - len(filled) // 50]:
        probed = filled
    low, high = probed[len(probed) // 50], probed[-1 - len(probed) // 50]
    near = probed[(probed >= 2 * low - high) & (probed <= 2 * high - low)]
    least, most = (float(samples.min()), float(samples.max()))
    return {
        "least": least if least >= 2 * low - high else near[0],
        "most": most if most <= 2 * high - low else near[-1],
        "black": value_range[0],
        "white": value_range[1],
    }


def looks_flat(high_bytes: Image.Image) -> bool:
    probed = high_bytes.resize((_PROBED_SIDE, _PROBED_SIDE), Image.Resampling.NEAREST)
    low, high = np.quantile(np.asarray(probed)[..., :3], [0.02, 0.98])
    return bool(high - low <= FEW_LEVELS_OF_16_BITS)


def to_eight_bits(samples: NDArray[Any], value_range: ValueRange) -> NDArray[np.uint8]:
    low, high = value_range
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
    if image.mode.endswith("A") and not _looks_like_opacity(layer):
        return noted(page, blended_band=len(layer.getbands()))
    return page


def _looks_like_opacity(layer: Image.Image) -> bool:
    clear, *_, opaque = layer.getchannel("A").histogram()
    pixels = layer.width * layer.height
    return opaque > _RARELY_OPAQUE * pixels or pixels / 2 < clear < pixels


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
