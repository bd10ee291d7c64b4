"""Finding the images in arrays, lists, generators, datasets and data loaders."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from PIL import Image, ImageFile

from driftguard.errors import DriftguardError
from driftguard.images.arrays import is_array, to_numpy
from driftguard.images.decoding.bands import CHANNEL_COUNTS
from driftguard.images.item import Item
from driftguard.images.limits import MAX_FILE_BYTES
from driftguard.images.sources.rows import Columns, Named, items_from_rows
from driftguard.images.values import image_item, unreadable_item


def stack_of(array: Any) -> Any:
    """An array given as the whole source, with one image along its first axis."""
    shape = tuple(array.shape)
    if len(shape) == 2 or (len(shape) == 3 and shape[2] in CHANNEL_COUNTS):
        return array[None]
    if len(shape) == 3 and shape[0] == 3:
        raise DriftguardError(
            f"An array of shape {shape} could be one colour image or three grey ones: "
            "pass a list of images."
        )
    if len(shape) not in (3, 4):
        raise DriftguardError(
            f"An array of shape {shape} does not hold images. Expected (N, H, W), "
            "(N, H, W, C) or (N, C, H, W)."
        )
    return array


def items_from_samples(samples: Iterable[Any]) -> Iterator[Item]:
    batched = getattr(samples, "batch_sampler", None) is not None  # a torch DataLoader
    # Images are read later, by when a generator may have closed or overwritten what it gave.
    fleeting = not isinstance(samples, Sequence)
    positions = count()
    for sample in samples:
        for value in _unpack(sample, batched):
            yield _item(value, f"image {next(positions)}", fleeting)


def is_one_image(sample: Any) -> bool:
    """Whether a sample is sure to give exactly one item."""
    if isinstance(sample, tuple) and len(sample) == 2:
        return is_one_image(sample[0])
    if is_array(sample):
        return not _is_stack(sample, batched=False)
    return isinstance(sample, str | os.PathLike | bytes | Image.Image | Item)


def _unpack(value: Any, batched: bool) -> Iterator[Any]:
    if isinstance(value, Mapping):
        columns = Columns.among(list(value), "A sample", Named())
        images = value[columns.path if columns.pixels is None else columns.pixels]
        if isinstance(images, list | tuple) or (is_array(images) and _is_stack(images, batched)):
            yield from _unpack(list(images) if isinstance(images, tuple) else images, batched)
        else:
            yield value
    elif isinstance(value, list | tuple):
        if _is_record(value, batched):
            yield from _unpack(value[0], batched)
        else:
            for member in value:
                yield from _unpack(member, batched=False)
    elif is_array(value) and _is_stack(value, batched):
        yield from to_numpy(value)
    else:
        yield value


def _is_stack(array: Any, batched: bool) -> bool:
    if array.ndim == 3:
        return batched or not {array.shape[0], array.shape[2]} & {*CHANNEL_COUNTS}
    return bool(array.ndim == 4)


def _is_record(members: Sequence[Any], batched: bool) -> bool:
    """(image, label), (image, mask) or their batched forms, as opposed to a list of samples."""
    kinds = [_kind(member) for member in members if member is not None]
    if len(set(kinds)) > 1 or kinds[:1] == ["stack"]:
        return True
    is_pair = isinstance(members, tuple) and len(members) == 2
    return is_pair and (not batched or isinstance(members[0], list | tuple))


def _kind(value: Any) -> str:
    if isinstance(value, list | tuple) and value:
        return f"sequence of {_kind(value[0])}"
    if is_array(value):
        return {2: "pixels", 3: "pixels", 4: "stack"}.get(value.ndim, "label")
    if isinstance(value, Image.Image | bytes):
        return "pixels"
    return "path" if isinstance(value, str | os.PathLike) else "label"


def _item(value: Any, name: str, fleeting: bool) -> Item:
    if isinstance(value, Item):
        return value
    if isinstance(value, Mapping):
        columns = Columns.among(list(value), "A sample", Named())
        return next(items_from_rows(lambda: [(name, value)], columns, None))
    if value is None:  # as cv2.imread returns for a file it cannot read
        return unreadable_item(name, "None was given in place of an image")
    if isinstance(value, Image.Image):
        return pillow_item(value, name, fleeting)
    if fleeting and is_array(value):
        value = to_numpy(value).copy(order="K")
    return image_item(value, name)


def pillow_item(image: Image.Image, name: str, fleeting: bool) -> Item:
    try:
        if isinstance(image, ImageFile.ImageFile):
            name = os.fsdecode(image.filename) or name
            # Opened but not yet decoded: as a file it is decoded in parallel, within the limits,
            # and leaves no pixels behind in the caller's list.
            if image.tile and not image.tell():
                if image.fp:
                    image.fp.seek(0)
                    return image_item(image.fp.read(MAX_FILE_BYTES + 1), name)
                if image.filename:
                    return image_item(name, name)
        image.load()  # here, as one image may be given twice and loading is not thread-safe
    except Exception as error:
        return unreadable_item(name, f"the image is closed, damaged or cut short ({error})")
    return image_item(image.copy() if fleeting else image, name)
