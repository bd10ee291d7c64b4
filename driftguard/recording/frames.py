"""Copies of a caller's pixels, quick enough to take within a request."""

import math
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, field
from pickle import PickleBuffer
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from driftguard.images.item import Content

_SPARE_BUFFERS, _SPARE_BYTES = 24, 128 * 2**20
_POOLED_BYTES = 2**17  # the allocator reuses smaller blocks by itself
_AS_PILLOW_HOLDS_IT = {"RGB": "RGBX", "L": "L"}


class Buffers:
    """Fresh memory takes ten times as long to fill as memory that has been used."""

    def __init__(self) -> None:
        self._spare: deque[NDArray[np.uint8]] = deque(maxlen=_SPARE_BUFFERS)

    def take(self, size: int) -> NDArray[np.uint8]:
        with suppress(IndexError):
            if size >= _POOLED_BYTES and len(buffer := self._spare.pop()) >= size:
                return buffer[:size]
        return np.empty(size, np.uint8)

    def give_back(self, used: NDArray[np.uint8]) -> None:
        whole = used if used.base is None else used.base
        if len(whole) >= _POOLED_BYTES and (len(self._spare) + 1) * len(whole) <= _SPARE_BYTES:
            self._spare.append(whole)

    def clear(self) -> None:
        self._spare.clear()


@dataclass(frozen=True, slots=True)
class Frame:
    """Pickled without another copy. Calling it gives the image, as `Item.read` does."""

    buffer: NDArray[np.uint8] = field(repr=False)
    form: "_OfArray | _OfImage"

    def __call__(self) -> Content:
        return self.form.restored(self.buffer)

    def __reduce__(self) -> tuple[Any, ...]:
        return _received, (PickleBuffer(self.buffer.data), self.form)


def _received(content: bytearray, form: "_OfArray | _OfImage") -> Frame:
    return Frame(np.frombuffer(content, np.uint8), form)


@dataclass(frozen=True, slots=True)
class _OfArray:
    shape: tuple[int, ...]  # as it lies in memory
    dtype: str
    axes: tuple[int, ...]

    def restored(self, buffer: NDArray[np.uint8]) -> Content:
        return buffer.view(self.dtype).reshape(self.shape).transpose(np.argsort(self.axes))


@dataclass(frozen=True, slots=True)
class _OfImage:
    mode: str
    size: tuple[int, int]
    info: dict[Any, Any]  # says which way is up

    def restored(self, buffer: NDArray[np.uint8]) -> Content:
        image = Image.frombytes(
            self.mode, self.size, buffer.data, "raw", _AS_PILLOW_HOLDS_IT[self.mode]
        )
        image.info = self.info
        return image


def array_frame(array: NDArray[Any], buffers: Buffers) -> Frame:
    # A tensor's channels often come first in name only, and copying it in that order is slow.
    axes = tuple(sorted(range(array.ndim), key=lambda axis: -abs(array.strides[axis])))
    stored, buffer = array.transpose(axes), buffers.take(array.nbytes)
    target = buffer.view(array.dtype).reshape(stored.shape)
    if stored.flags.c_contiguous:
        # NumPy would let go of the GIL, and getting it back can take longer than the copy.
        buffer.data[:] = stored.reshape(-1).view(np.uint8).data
    elif stored.ndim == 3 and stored.strides[2] < 0:  # BGR, reversed by slicing
        for channel in range(stored.shape[2]):
            target[..., channel] = stored[..., channel]
    else:
        target[...] = stored
    return Frame(buffer, _OfArray(stored.shape, array.dtype.str, axes))


def image_frame(image: Image.Image, buffers: Buffers) -> Frame | None:
    """None unless it is loaded and of a common mode."""
    layout = _AS_PILLOW_HOLDS_IT.get(image.mode)
    if not layout or getattr(image, "tile", None) or not all(image.size):
        return None
    buffer = buffers.take(math.prod(image.size) * len(layout))
    target = Image.frombuffer(layout, image.size, buffer, "raw", layout, 0, 1)
    # Image.paste would convert the image, and move the target out of the buffer.
    target.im.paste(image.im, (0, 0, *image.size))
    return Frame(buffer, _OfImage(image.mode, image.size, plain_info(image)))


def plain_info(image: Image.Image) -> dict[Any, Any]:
    """Without objects of the caller's, which another process may be unable to load."""
    return {
        name: value
        for name, value in image.info.items()
        if type(name) is str and type(value) in (bytes, str, int)
    }
