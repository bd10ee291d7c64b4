"""Which axis of an array holds its bands, and taking those that the user has named."""

from typing import Any

from numpy.typing import NDArray

from driftguard.images.item import UnreadableImage

Bands = tuple[int, ...]  # one, or those for red, green and blue; counted from 1

CHANNEL_COUNTS = (1, 3, 4)
MOST_BANDS_UNSAID = 16  # an axis that is no longer, and the shortest, is taken for bands
HOW_TO_CHOOSE = "Settings(bands=(1, 2, 3)) or --bands 1,2,3"


def has_bands_last(shape: tuple[int, ...]) -> bool:
    first, middle, last = shape
    if last in CHANNEL_COUNTS or first in CHANNEL_COUNTS:
        return last in CHANNEL_COUNTS
    if (first == middle) != (middle == last):  # a square tile, which may have hundreds
        return first == middle
    return last <= first


def unchosen(what: str, count: int) -> UnreadableImage:
    return UnreadableImage(
        f"{what} has {count:,} bands: name one, or three for red, green and blue, with "
        f"{HOW_TO_CHOOSE}"
    )


def places_of(bands: Bands, count: int) -> list[int]:
    if max(bands) > count:
        raise UnreadableImage(
            f"`bands` names band {max(bands)}, and the image has only {count:,} "
            f"band{'s' * (count != 1)}"
        )
    return [band - 1 for band in bands]


def with_bands_last(array: NDArray[Any]) -> NDArray[Any]:
    """(height, width, bands)."""
    if array.dtype.kind not in "buif":
        raise UnreadableImage(f"an array of {array.dtype.name} does not hold pixels")
    if array.ndim not in (2, 3):
        raise UnreadableImage(f"an array of shape {array.shape} is not one image")
    if array.ndim == 2:
        return array[..., None]
    return array if has_bands_last(array.shape) else array.transpose(1, 2, 0)
