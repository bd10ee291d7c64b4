"""How large one image may be. The limits are checked before the memory is spent."""

import re
from collections.abc import Iterator

from driftguard.images.item import UnreadableImage

MAX_FILE_BYTES = 256 * 2**20
# As in libpng. Each row costs memory, and a narrow image is widened to be scored.
MAX_SIDE = 1_000_000
# As in libtiff. Each scan passes over the whole frame; encoders write about ten.
MAX_JPEG_SCANS = 100
# Of an image with many bands, all of which are decoded to get at a few.
MAX_UNPACKED_BYTES = 2**30
MAX_PAGES = 4096  # that are looked at

# Neither a stuffed byte, padding nor a restart, none of which has a length.
_JPEG_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd9-\xfe]")
START_OF_SCAN, END_OF_IMAGE = b"\xff\xda", b"\xff\xd9"


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableImage(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")


def check_unpacked_size(size: int) -> None:
    if size > MAX_UNPACKED_BYTES:
        raise UnreadableImage(
            f"its bands unpack to more than the limit of {MAX_UNPACKED_BYTES >> 20:,} MiB"
        )


def check_pixels(width: int, height: int, max_pixels: int) -> None:
    if not width or not height:
        raise UnreadableImage("the image has no pixels")
    if width * height > max_pixels:
        raise UnreadableImage(
            f"at {width}x{height} the image has more than the {max_pixels:,} pixels "
            "that max_pixels allows"
        )
    if max(width, height) > MAX_SIDE:
        raise UnreadableImage(
            f"at {width}x{height} the image has a side past the limit of {MAX_SIDE:,} pixels"
        )


def check_jpeg_scans(content: bytes) -> None:
    scans = 0
    for marker, _ in jpeg_markers(content):
        scans += marker == START_OF_SCAN
        if scans > MAX_JPEG_SCANS:
            raise UnreadableImage(f"the JPEG has more than the limit of {MAX_JPEG_SCANS} scans")


def jpeg_markers(content: bytes) -> Iterator[tuple[bytes, int]]:
    """Each with its end. Found as a decoder does, as metadata and trailers may hold any bytes."""
    at = 0
    while (marker := _JPEG_MARKER.search(content, at)) and marker[0] != END_OF_IMAGE:
        yield marker[0], marker.end()
        at = marker.end() + int.from_bytes(content[marker.end() : marker.end() + 2])
