"""NumPy's .npy and .npz files, read an image at a time and without pickle."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from driftguard.images.containers.container import Container, Member, Reader, Refused
from driftguard.images.containers.readers import read_now
from driftguard.images.containers.zips import Zip
from driftguard.images.decoding.bands import CHANNEL_COUNTS, MOST_BANDS_UNSAID
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import MAX_FILE_BYTES
from driftguard.images.masks import names_a_mask
from driftguard.storage.listing import natural_order

MAX_IMAGES = 2_000_000
_MAX_HEADER_BYTES = 10_000  # as in NumPy
_OF_IMAGES = {"x", "image", "images", "img", "imgs", "data", "frame", "frames", "pixels", "rgb"}
_OF_CLASSES = {"y", "label", "labels", "target", "targets"}
_NOT_OF_IMAGES = {"y", "embedding", "embeddings", "features", "logits", "boxes", "probabilities"}


@dataclass(frozen=True)
class _Array:
    key: str  # empty in a .npy file
    position: int
    shape: tuple[int, ...]
    fortran_order: bool
    dtype: np.dtype[Any]
    start: int
    size: int  # of the data that is there

    @property
    def may_hold_pixels(self) -> bool:
        is_table = len(self.shape) == 2 and min(self.shape) <= MOST_BANDS_UNSAID
        return self.dtype.kind in "buif" and 2 <= len(self.shape) <= 4 and not is_table

    @cached_property
    def words(self) -> set[str]:
        return set(re.findall("[a-z]+", self.key.lower()))


class Arrays(Container):
    kind = "arrays"
    suffixes = (".npy", ".npz")

    def _list(self) -> None:
        is_zip = self._stream.read(2) == b"PK"
        self._zip = Zip(self._stream) if is_zip else None
        arrays = [*self._headers()]
        self._labelled = {a.shape[0] for a in arrays if len(a.shape) == 1 and a.words & _OF_CLASSES}
        self._arrays = {a.position: a for a in self._chosen(arrays)}
        for array in self._arrays.values():
            self._add(array)

    def read(self, members: Sequence[Member]) -> Iterator[Reader]:
        opened: dict[int, IO[bytes] | NDArray[Any]] = {}
        for member in members:
            yield read_now(partial(self._image, *divmod(member.position, MAX_IMAGES), opened))

    def _headers(self) -> Iterator[_Array]:
        if self._zip is None:
            yield _header("", 0, self._stream.seek(0, 2), self._open(0))
            return
        for at, entry in enumerate(self._zip.entries):
            if entry.name.endswith(".npy"):
                yield _header(entry.name[:-4], at, entry.size, self._open(at))

    def _chosen(self, arrays: list[_Array]) -> list[_Array]:
        """Labels and masks are saved beside images, and only names tell them apart."""
        listed = ", ".join(f"{array.key} {array.shape}" for array in arrays[:10]) or "none"
        if self._zip and (key := self._options.array):
            if not (named := [array for array in arrays if array.key == key]):
                raise Refused(f"it has no array {key!r}. Its arrays: {listed}")
            return named
        if len(arrays) == 1:
            return arrays
        fit = [array for array in arrays if array.may_hold_pixels]
        fit = [a for a in fit if not (names_a_mask(a.key) or a.words & _NOT_OF_IMAGES)]
        named = [array for array in fit if array.words & _OF_IMAGES]
        # As np.savez(file, *images) writes them. Two may well be an image and its mask.
        in_a_row = len(fit) > 2 and len({(*a.words, a.dtype, len(a.shape)) for a in fit}) == 1
        if not (named or in_a_row or len(fit) == 1):
            raise Refused(
                "it is unclear which array holds the images: name it with --column image=NAME, "
                f"or in a monitor's `columns`. Its arrays: {listed}"
            )
        return sorted(named or fit, key=lambda array: natural_order(array.key))

    def _add(self, array: _Array) -> None:
        if array.dtype.hasobject:
            raise Refused("it holds Python objects, which take pickle: save an array of numbers")
        if array.dtype.kind not in "buif":
            raise Refused(f"an array of {array.dtype.name} does not hold pixels")
        count, shape = self._divided(array.shape)
        each = math.prod(shape) * array.dtype.itemsize
        if not each:
            raise UnreadableImage("the image has no pixels")
        # In Fortran order, each image is spread over the whole array.
        if (at_once := each * count if array.fortran_order else each) > MAX_FILE_BYTES:
            what = "an array in Fortran order" if at_once > each else "one image of it"
            raise Refused(f"{what} is larger than the limit of {MAX_FILE_BYTES >> 20} MiB")
        if len(self.members) + count > MAX_IMAGES:
            raise Refused(f"it holds more than the limit of {MAX_IMAGES:,} images")
        if array.size < each * count:
            self.damage, self.finished = "the file is cut short", False
            count = 0 if array.fortran_order else array.size // each
        path, first = f"/{array.key}" if array.key else "", array.position * MAX_IMAGES
        rows = (f"{path}#{row}" for row in range(count))
        paths = [path][:count] if shape == array.shape else rows
        self.members += (Member(path, first + row) for row, path in enumerate(paths))

    def _divided(self, shape: tuple[int, ...]) -> tuple[int, tuple[int, ...]]:
        """How many images, and the shape of one."""
        if not 2 <= len(shape) <= 4 or min(shape) < 0:
            raise Refused(
                f"an array of shape {shape} does not hold images. Expected (N, H, W), "
                "(N, H, W, C) or (N, C, H, W)"
            )
        is_one = len(shape) == 2
        if len(shape) == 3 and not (shape[0] in self._labelled and shape[2] > MOST_BANDS_UNSAID):
            first, height, last = shape
            is_slight = last < min(first, height, MOST_BANDS_UNSAID + 1)
            is_square_tile = MOST_BANDS_UNSAID < first == height != last  # of any number of bands
            has_bands_last = last in CHANNEL_COUNTS or is_slight or is_square_tile
            # Among other files or arrays it is one image, as it would be in a list.
            in_company = self._options.among_others or not self._alone or len(self._arrays) > 1
            is_one = has_bands_last or (in_company and first <= MOST_BANDS_UNSAID)
            if first == 3 and not is_one:
                raise Refused(
                    f"an array of shape {shape} could be one colour image or three grey ones: "
                    "save it as (1, 3, H, W) or (3, 1, H, W)"
                )
        return (1, shape) if is_one else (shape[0], shape[1:])

    def _image(
        self, position: int, row: int, opened: dict[int, IO[bytes] | NDArray[Any]]
    ) -> NDArray[Any]:
        array = self._arrays[position]
        shape = self._divided(array.shape)[1]
        if position not in opened:
            opened.clear()
            stream = self._open(position)
            whole = _numbers(stream, array, array.shape[::-1], 0).T if array.fortran_order else None
            opened[position] = stream if whole is None else whole
        if isinstance(held := opened[position], np.ndarray):
            return held if shape == array.shape else held[row].copy()
        return _numbers(held, array, shape, row)

    def _open(self, position: int) -> IO[bytes]:
        if self._zip:
            return self._zip.open(position)
        self._stream.seek(0)
        return self._stream


def _header(key: str, position: int, size: int, stream: IO[bytes]) -> _Array:
    is_first_version = npy.read_magic(stream) == (1, 0)
    length = stream.read(2 if is_first_version else 4)
    if int.from_bytes(length, "little") > _MAX_HEADER_BYTES:  # NumPy would first read it all
        raise ValueError("its header is too long")
    stream.seek(npy.MAGIC_LEN)
    read = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
    shape, fortran_order, dtype = read(stream)
    return _Array(key, position, shape, fortran_order, dtype, stream.tell(), size - stream.tell())


def _numbers(stream: IO[bytes], array: _Array, shape: tuple[int, ...], row: int) -> NDArray[Any]:
    size = math.prod(shape) * array.dtype.itemsize
    stream.seek(array.start + row * size)
    return np.frombuffer(stream.read(size), array.dtype).reshape(shape)
