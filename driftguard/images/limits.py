"""How large one image may be. Both limits are checked before the memory is spent."""

from driftguard.images.item import UnreadableImage

MAX_FILE_BYTES = 256 * 2**20


def check_file_size(size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise UnreadableImage(f"the file is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")


def check_pixels(width: int, height: int, max_pixels: int) -> None:
    if not width or not height:
        raise UnreadableImage("the image has no pixels")
    if width * height > max_pixels:
        raise UnreadableImage(
            f"at {width}x{height} the image has more than the {max_pixels:,} pixels "
            "that max_pixels allows"
        )
