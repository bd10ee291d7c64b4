"""What decoding saw of an image that its 8-bit pixels no longer show."""

from typing import Any, NamedTuple

from PIL import Image

_KEY, _DECODED = "driftguard.reading", "driftguard.decoded"


class Reading(NamedTuple):
    """Stored with scores in this order, so a new field goes last."""

    # Of samples that were brought to 8 bits: the range that they fill, and the range mapped.
    least: float = 0
    most: float = 0
    black: float = 0
    white: float = 0
    blended_band: int = 0  # the number of one that was taken for opacity, and does not look it
    dropped_band: int = 0
    pages: int = 1  # of which the first was read
    is_private: bool = False  # its file says that the pixels identify a person


_PLAIN = Reading()


def reading_of(image: Image.Image) -> Reading:
    reading: Reading = image.info.get(_KEY, _PLAIN)
    return reading


def noted(image: Image.Image, **facts: Any) -> Image.Image:
    """The same image, which must not be a caller's own."""
    image.info[_KEY] = reading_of(image)._replace(**facts)
    return image


def as_decoded(changed: Image.Image, like: Image.Image) -> Image.Image:
    """Marks a changed copy of a decoded image, so that its bands are not chosen a second time."""
    changed.info |= {_KEY: reading_of(like), _DECODED: True}
    return changed


def is_decoded(image: Image.Image) -> bool:
    return _DECODED in image.info
