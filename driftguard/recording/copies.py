"""Copies of whatever a caller passes, taken with as little work as will do.

Checking them is left to another thread. Most calls of NumPy and torch let go of the GIL, and
getting it back can take longer than all the rest.
"""

from collections.abc import Callable, Mapping
from contextlib import suppress
from copy import deepcopy
from functools import partial
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.images.arrays import is_array, to_numpy
from driftguard.images.item import Content, UnreadableImage
from driftguard.images.limits import check_file_size
from driftguard.images.sources.samples import pillow_item
from driftguard.images.values import image_item
from driftguard.recording.frames import Buffers, array_frame, image_frame, plain_info

T = TypeVar("T")

_IMMUTABLE = frozenset({type(None), str, int, float, bool})


def size_of(value: Any) -> int:
    """The bytes that a copy takes, known before it is made."""
    if value is None:
        return 0
    try:
        if isinstance(value, Image.Image):
            return 4 * value.width * value.height
        return len(value) if isinstance(value, bytes | bytearray) else int(value.nbytes)
    except Exception:
        return 0


def copy_of_value(value: Any) -> Any:
    if type(value) in _IMMUTABLE:
        return value
    if isinstance(value, Mapping):
        return {name: copy_of_value(each) for name, each in value.items()}
    if isinstance(value, list):
        return [each if type(each) in _IMMUTABLE else copy_of_value(each) for each in value]
    if isinstance(value, tuple):
        return tuple(map(copy_of_value, value))
    if is_array(value) and (array := _as_array(value)).dtype.kind in "buif":
        return np.ndarray(array.shape, array.dtype, array.tobytes())
    return deepcopy(value)


def copy_of_image(image: Any, buffers: Buffers) -> Callable[[], Content]:
    if isinstance(image, Image.Image):
        return image_frame(image, buffers) or _of_unusual_image(image)
    if isinstance(image, bytes | bytearray | memoryview):
        check_file_size(size_of(image))
        return constant(bytes(image))
    if not is_array(image):
        return image_item(image, "The image").read  # which says what it may be
    array = _as_array(image)
    if array.dtype.kind not in "buif":
        raise UnreadableImage(f"an array of {array.dtype.name} does not hold pixels")
    array = array[0] if array.ndim == 4 and len(array) == 1 else array
    if array.ndim not in (2, 3):
        raise UnreadableImage(f"an array of shape {array.shape} is not one image")
    return array_frame(array, buffers)


def constant(value: T) -> Callable[[], T]:
    """Unlike a lambda, it can be pickled."""
    return partial(_same, value)


def _as_array(value: Any) -> NDArray[Any]:
    if hasattr(value, "detach"):
        with suppress(RuntimeError, TypeError):  # it has a gradient, or is not on the CPU
            array: NDArray[Any] = value.numpy()
            if array.dtype.kind != "f" or array.dtype == np.float32:
                return array
    return to_numpy(value)


def _of_unusual_image(image: Image.Image) -> Callable[[], Content]:
    """One that is opened and not yet decoded is copied as its file."""
    copy = pillow_item(image, "", fleeting=True).read()
    if isinstance(copy, Image.Image):
        copy.info = plain_info(copy)
    return constant(copy)


def _same(value: T) -> T:
    return value
