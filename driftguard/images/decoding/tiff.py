"""What Pillow does not see in a TIFF: many bands, floats in colour, and how its pages belong."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from driftguard.images.decoding import caps
from driftguard.images.decoding.bands import Bands, has_bands_last, places_of, unchosen
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import MAX_PAGES, check_pixels, check_unpacked_size

_GREY, _RGB = (1, 1), (2, 3)  # photometric interpretation, channels


class Pages(NamedTuple):
    """Those like the first. Overviews, thumbnails and masks are not among them."""

    places: list[int]
    is_grey: bool
    is_an_array: bool  # its writer says so; others may be the pages of a document
    has_bands_last: bool  # tifffile writes (H, W, C) as H pages, unless it is told otherwise


def tiff_pages(content: bytes) -> Pages:
    with _opened(content) as file:
        first = file.pages.first
        places = [
            place
            for place, page in enumerate(islice(file.pages, MAX_PAGES))
            if not place or (page.shape == first.shape and not page.is_mask)
        ]
        shape = (len(places), *first.shape)
        is_grey = first.samplesperpixel == 1 and first.colormap is None
        is_stack = is_grey and len(places) > 1
        is_whole = is_stack and file.is_shaped and f"{[*shape]}" in first.description
        return Pages(
            places,
            is_grey,
            is_stack and (file.is_shaped or file.is_imagej or file.is_ome),
            is_whole and len(places) > 4 and has_bands_last(shape),
        )


def tiff_samples(
    content: bytes, pages: Pages, max_pixels: int, bands: Bands | None
) -> tuple[NDArray[Any], int]:
    """(height, width, bands), of those named alone, and the orientation as EXIF numbers it."""
    with _opened(content) as file:
        first = file.pages.first
        width, height, count = first.imagewidth, first.imagelength, first.samplesperpixel
        check_pixels(width, height, max_pixels)
        if first.imagedepth > 1:
            raise UnreadableImage(f"a TIFF volume of {first.imagedepth:,} slices is not supported")
        if pages.is_grey and (bands or pages.is_an_array):
            count = width if pages.has_bands_last else len(pages.places)
        if not bands and (first.photometric, count) not in (_GREY, _RGB):
            if count == 1:
                raise UnreadableImage("a TIFF of this colour model is not supported")
            raise unchosen("the TIFF", count)
        wanted = places_of(bands, count) if bands else [*range(count)]
        if pages.has_bands_last:
            samples = _stacked(file, pages.places)[..., wanted]
        elif pages.is_grey:
            samples = _stacked(file, [pages.places[at] for at in wanted]).transpose(1, 2, 0)
        else:
            samples = np.moveaxis(_stacked(file, [0])[0], first.axes.find("S"), 2)[..., wanted]
        return samples, first.tags.valueof("Orientation", 1)


def _stacked(file: Any, places: list[int]) -> NDArray[Any]:
    first = file.pages.first
    if len(places) * first.samplesperpixel > 3:  # fewer are bounded by max_pixels
        check_unpacked_size(len(places) * first.nbytes)
    caps.allow_for(max(first.imagewidth * first.imagelength, len(places) * first.size // 3))
    arrays = [file.pages[place].asarray(maxworkers=1) for place in places]
    return np.stack(arrays) if arrays[1:] else arrays[0][None]


@contextmanager
def _opened(content: bytes) -> Iterator[Any]:
    from tifffile import TiffFile

    try:
        with TiffFile(BytesIO(content)) as file:
            yield file
    except ImportError:
        raise UnreadableImage("this TIFF's compression needs `pip install imagecodecs`") from None
    except ValueError as error:  # such as a compression that needs another package
        raise UnreadableImage(f"a damaged or unsupported kind of TIFF ({error})") from None
