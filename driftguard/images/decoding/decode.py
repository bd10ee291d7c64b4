"""From a file's bytes, a PIL image or an array to an upright 8-bit image."""

from contextlib import suppress
from io import BytesIO
from typing import Any, NamedTuple

import numpy as np
from numpy.lib.format import MAGIC_PREFIX
from numpy.typing import NDArray
from PIL import ExifTags, Image, ImageFile
from PIL.TiffImagePlugin import SAMPLESPERPIXEL, TiffImageFile

from driftguard.images.decoding import caps
from driftguard.images.decoding.bands import (
    CHANNEL_COUNTS,
    Bands,
    places_of,
    unchosen,
    with_bands_last,
)
from driftguard.images.decoding.depth import (
    declared_range,
    deep_colour_samples,
    is_deep_colour,
    is_deep_netpbm,
    netpbm_samples,
)
from driftguard.images.decoding.dicom import dicom_picture, is_dicom
from driftguard.images.decoding.formats import UnusualTiff, open_image
from driftguard.images.decoding.jpeg import loaded_jpeg
from driftguard.images.decoding.reading import is_decoded, noted
from driftguard.images.decoding.tiff import Pages, tiff_pages, tiff_samples
from driftguard.images.decoding.tones import (
    FULL_16_BIT,
    ValueRange,
    is_default,
    looks_flat,
    picture_of,
    span_of,
    to_grey_or_rgb,
)
from driftguard.images.item import Content, UnreadableImage
from driftguard.images.limits import check_pixels

MAX_PIXELS = 80_000_000

_ONE_PAGE = Pages([0], is_grey=False, is_an_array=False, has_bands_last=False)
_UPRIGHT = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}


class _Options(NamedTuple):
    value_range: ValueRange
    max_pixels: int
    bands: Bands | None
    is_declared: bool = False  # the range is the file's own, so no setting would change it


def decode(
    content: Content,
    *,
    value_range: ValueRange = FULL_16_BIT,
    max_pixels: int = MAX_PIXELS,
    bands: Bands | None = None,
) -> Image.Image:
    """A loaded, upright image in mode "RGB" or "L", or `UnreadableImage` with the reason.

    The result may be, or share memory with, the caller's own image: do not change it in place.
    """
    options = _Options(value_range, max_pixels, bands)
    try:
        if isinstance(content, bytes):
            return _from_file(content, options)
        if isinstance(content, Image.Image):
            return _from_image(
                content, options._replace(bands=None) if is_decoded(content) else options
            )
        return _from_array(content, options)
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


def _from_file(content: bytes, options: _Options) -> Image.Image:
    if is_dicom(content):  # first, as its preamble may be a TIFF's header
        return dicom_picture(content, options.value_range, options.max_pixels, options.bands)
    if content.startswith(MAGIC_PREFIX):  # a .npy file that a table names or holds
        return _from_array(np.load(BytesIO(content), allow_pickle=False), options)
    try:
        image = open_image(content)
    except UnusualTiff:
        return _from_tiff_samples(content, tiff_pages(content), options)
    check_pixels(*image.size, options.max_pixels)
    caps.allow_for(image.width * image.height)
    if image.format in ("JPEG", "MPO"):
        return _from_image(loaded_jpeg(image, content), options)
    if isinstance(image, TiffImageFile):
        return _from_tiff(image, content, options)
    return _from_opened(image, content, options)


def _from_tiff(image: TiffImageFile, content: bytes, options: _Options) -> Image.Image:
    pages = _ONE_PAGE
    if image.is_animated:
        with suppress(Exception):  # damage further on does not lose the first page
            pages = tiff_pages(content)
    count = image.tag_v2.get(SAMPLESPERPIXEL, 1)
    unseen = count - len(image.getbands())
    if options.bands:
        is_enough = max(options.bands) <= count - unseen and not (
            pages.is_grey and pages.places[1:]
        )
    else:
        is_enough = unseen <= (image.mode in ("RGB", "CMYK")) and not pages.is_an_array
    if not is_enough:
        return _from_tiff_samples(content, pages, options)
    dropped = count if unseen > 0 and not options.bands else 0
    picture = _from_opened(image, content, options)
    return noted(picture, pages=len(pages.places), dropped_band=dropped)


def _from_tiff_samples(content: bytes, pages: Pages, options: _Options) -> Image.Image:
    samples, orientation = tiff_samples(content, pages, options.max_pixels, options.bands)
    picture = _turned(picture_of(samples, options.value_range), orientation)
    return picture if options.bands and pages.is_grey else noted(picture, pages=len(pages.places))


def _from_opened(image: ImageFile.ImageFile, content: bytes, options: _Options) -> Image.Image:
    if declared := declared_range(image):
        options = options._replace(value_range=declared, is_declared=True)
    if is_deep_netpbm(image):
        return _from_samples(netpbm_samples(image, content), options)
    if not is_deep_colour(image):
        return _from_image(image, options)
    if options.bands or not is_default(options.value_range):
        return _upright(_from_samples(deep_colour_samples(content), options), image)
    picture = _from_image(image, options)
    if looks_flat(image):  # only then is the low byte worth decoding
        return noted(picture, **span_of(deep_colour_samples(content)[..., :3], FULL_16_BIT))
    return picture


def _from_image(image: Image.Image, options: _Options) -> Image.Image:
    check_pixels(*image.size, options.max_pixels)
    image.load()
    is_deep = image.mode.startswith(("I", "F"))
    if not (is_deep or options.bands):
        return _upright(to_grey_or_rgb(image), image)
    as_stored = is_deep or image.mode in ("RGBA", "RGBX", "LA", "CMYK")
    samples = np.asarray(image if as_stored else to_grey_or_rgb(image))
    if image.format == "PPM" and image.mode == "I":
        samples = samples.astype(np.uint16)  # Pillow widens a 16-bit PGM
    return _upright(_from_samples(np.atleast_3d(samples), options), image)


def _from_array(array: NDArray[Any], options: _Options) -> Image.Image:
    samples = with_bands_last(array)
    check_pixels(samples.shape[1], samples.shape[0], options.max_pixels)
    if not options.bands and samples.shape[2] not in CHANNEL_COUNTS:
        reason = unchosen(f"an array of shape {array.shape}", samples.shape[2])
        raise UnreadableImage(
            f"{reason}. If it is a batch of grey images, give it as (N, 1, H, W): batch[:, None]"
        )
    return _from_samples(samples, options)


def _from_samples(samples: NDArray[Any], options: _Options) -> Image.Image:
    """`samples` are (height, width, bands)."""
    if options.bands:
        samples = samples[..., places_of(options.bands, samples.shape[2])]
    return picture_of(samples, options.value_range, is_settable=not options.is_declared)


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
