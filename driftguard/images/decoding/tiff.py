"""The TIFF files that Pillow cannot read: colour or 64-bit floats, and 16-bit colour in planes."""

from io import BytesIO
from typing import Any

from numpy.typing import NDArray

from driftguard.images.decoding import caps
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import check_pixels

_GREY, _RGB = (1, 1), (2, 3)  # photometric interpretation, channels


def tiff_samples(content: bytes, max_pixels: int) -> tuple[NDArray[Any], int]:
    """The first page's samples, and its orientation as EXIF numbers it."""
    from tifffile import TiffFile

    with TiffFile(BytesIO(content)) as file:
        page = file.pages.first
        check_pixels(page.imagewidth, page.imagelength, max_pixels)
        caps.allow_for(page.imagewidth * page.imagelength)
        if (page.photometric, page.samplesperpixel) not in (_GREY, _RGB) or page.imagedepth > 1:
            raise UnreadableImage(
                f"a TIFF with {page.samplesperpixel} channels of {page.dtype} is not supported: "
                "convert it to grey or RGB"
            )
        try:
            return page.asarray(maxworkers=1), page.tags.valueof("Orientation", 1)
        except ValueError as error:  # such as a compression that needs another package
            raise UnreadableImage(f"a damaged or unsupported kind of TIFF ({error})") from None
