"""Telling a sample's image from what it holds beside it, and a batch from one image."""

import os
import sys
from collections.abc import Iterator, Mapping, Sequence, Sized
from typing import Any

import numpy as np
from PIL import Image

from driftguard.errors import warn
from driftguard.images.arrays import is_array, to_numpy
from driftguard.images.decoding.bands import CHANNEL_COUNTS, MOST_BANDS_UNSAID
from driftguard.images.sources.columns import Columns, Named

_MOST_FIELDS = 4  # a longer run of pictures is a batch
_MOST_MASK_VALUES = 32
_MOST_ASPECT = 4


class Unpacker:
    """For the samples of one source, which are all built alike."""

    def __init__(self, source: Any) -> None:
        torch_data = sys.modules.get("torch.utils.data")
        self._batched = getattr(source, "batch_sampler", None) is not None  # a DataLoader's
        self._first_size = _first_batch_size(source) if self._batched else None
        # These give one sample at a time, or stack each of its fields.
        self._gives_fields = torch_data is not None and (
            getattr(source, "collate_fn", None) is torch_data.default_collate
        )
        self._is_dataset = torch_data is not None and (
            isinstance(source, torch_data.Dataset)
            or getattr(source, "collate_fn", None) is torch_data.default_convert
        )
        self._settled: dict[tuple[type, int], bool] = {}
        self._saw_a_batch = False
        self._may_give_grey_batches = isinstance(source, Iterator)

    def images_in(self, sample: Any) -> Iterator[Any]:
        if self._may_give_grey_batches and is_array(sample) and _is_grey_batch(tuple(sample.shape)):
            self._batched = True
            warn(
                f"An array of shape {tuple(sample.shape)} was read as {len(sample):,} grey images. "
                "If it is one image with bands, give it as array[None]; if not, as array[:, None]."
            )
        self._may_give_grey_batches = False  # the first decides, as the last may be short
        return self._unpack(sample, self._batched, is_whole=True)

    def _unpack(self, value: Any, batched: bool, is_whole: bool = False) -> Iterator[Any]:
        if isinstance(value, Mapping):
            yield from self._of_mapping(value, batched)
        elif isinstance(value, list | tuple):
            if self._is_record(value, batched, is_whole):
                yield from self._unpack(value[0], batched or self._shows_batches(value))
            else:
                for member in value:
                    yield from self._unpack(member, batched=False)
        elif is_array(value) and _is_stack(value, batched):
            yield from to_numpy(value)
        else:
            yield value

    def _of_mapping(self, sample: Mapping[Any, Any], batched: bool) -> Iterator[Any]:
        columns = Columns.among(list(sample), "A sample", Named())
        key = columns.path if columns.pixels is None else columns.pixels
        images, others = sample[key], [each for name, each in sample.items() if name != key]
        batched = batched or self._shows_batches((images, *others))
        if isinstance(images, list | tuple) or (is_array(images) and _is_stack(images, batched)):
            yield from self._unpack(list(images) if isinstance(images, tuple) else images, batched)
        else:
            yield sample

    def _shows_batches(self, fields: Sequence[Any]) -> bool:
        """Once it has, a last batch of three is no colour image."""
        self._saw_a_batch |= not self._is_dataset and starts_with_a_batch(fields)
        return self._saw_a_batch

    def _is_record(self, members: Sequence[Any], batched: bool, is_whole: bool) -> bool:
        """(image, label), (image, mask) or their batched forms, and not a list of samples."""
        kinds = [_kind(member) for member in members if member is not None]
        if len(set(kinds)) > 1 or kinds[:1] == ["stack"]:
            return True
        if not kinds or members[0] is None:
            return isinstance(members, tuple) and len(members) == 2 and not batched
        if batched and self._gives_fields:  # which leaves paths as they are, in a flat list
            return is_array(members[0]) or isinstance(members[0], list | tuple | Mapping)
        if batched:
            return is_whole and self._is_collated_record(members)
        if isinstance(members, tuple) and (len(members) == 2 or self._is_dataset):
            return True
        if kinds[0] != "pixels" or not 1 < len(members) <= _MOST_FIELDS:
            return False
        if self._is_dataset:
            return True
        # Settled once, so that an empty mask or a black frame is treated as all the others are.
        form = type(members), len(members)
        if form not in self._settled:
            self._settled[form] = _annotates(members[1], members[0])
        return self._settled[form]

    def _is_collated_record(self, members: Sequence[Any]) -> bool:
        """For a `collate_fn` of the user's. The first batch tells, as its size is known."""
        form = type(members), 0
        if form not in self._settled:
            size, is_pair = self._first_size, len(members) == 2
            if isinstance(members[0], list | tuple):
                is_record = isinstance(members, tuple) and is_pair
                if size not in (None, len(members)):
                    is_record = len(members[0]) == size
            elif size in (None, len(members)) or not is_array(members[0]):
                is_record = starts_with_a_batch(members)
            else:
                is_record = all(is_array(each) and len(each) == size for each in members)
            self._settled[form] = is_record
        return self._settled[form]


def starts_with_a_batch(fields: Sequence[Any]) -> bool:
    """Whether the first is (N, H, W), going by the labels or masks beside it."""
    first = fields[0]
    if not is_array(first) or first.ndim != 3 or first.shape[2] in CHANNEL_COUNTS:
        return False
    # A colour image may have three labels; but torch collates into lists, and samples are tuples.
    could_be_colour = len(first) in CHANNEL_COUNTS
    for other in fields[1:]:
        if is_array(other) and other.ndim == 1 and len(other) == len(first):
            are_classes = isinstance(fields, list) and to_numpy(other).dtype.kind in "iu"
            if are_classes or not could_be_colour:
                return True
        elif is_array(other) and tuple(other.shape) == tuple(first.shape):
            is_collated = isinstance(fields, list) and hasattr(first, "detach")
            if (is_collated or not could_be_colour) and _annotates(other, first):
                return True
    return False


def _is_grey_batch(shape: tuple[int, ...]) -> bool:
    """More than are taken for bands, of pictures that are no slices through one."""
    if len(shape) != 3 or min(shape) <= MOST_BANDS_UNSAID or shape[0] == shape[1] != shape[2]:
        return False
    return max(shape[1:]) <= _MOST_ASPECT * min(shape[1:])


def _first_batch_size(loader: Any) -> int | None:
    size: int | None = getattr(loader, "batch_size", None)
    sampler = getattr(loader, "sampler", None)
    return min(size, len(sampler)) if size and isinstance(sampler, Sized) else size


def _is_stack(array: Any, batched: bool) -> bool:
    return bool(array.ndim == 4 or (batched and array.ndim == 3))


def _annotates(other: Any, image: Any) -> bool:
    """Whether it is a mask, a depth map or the like, rather than one more image."""
    if is_array(other) and is_array(image):
        is_its_plane = tuple(other.shape) in (tuple(image.shape[1:]), tuple(image.shape[:-1]))
        if is_its_plane or other.dtype != image.dtype:
            return True
    return _has_few_values(other) and not _has_few_values(image)


def _has_few_values(picture: Any) -> bool:
    if not is_array(picture) and not isinstance(picture, Image.Image):
        return False
    try:
        values = to_numpy(picture)
    except (OSError, ValueError):  # a damaged or closed file, which is reported when it is read
        return False
    return len(np.unique(values.flat[:: values.size // 4096 + 1])) <= _MOST_MASK_VALUES


def _kind(value: Any) -> str:
    if isinstance(value, list | tuple) and value:
        return f"sequence of {_kind(value[0])}"
    if is_array(value):
        return {2: "pixels", 3: "pixels", 4: "stack"}.get(value.ndim, "label")
    if isinstance(value, Image.Image | bytes):
        return "pixels"
    return "path" if isinstance(value, str | os.PathLike) else "label"
