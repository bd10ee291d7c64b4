"""Finding the images in arrays, lists, generators, datasets and data loaders."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import count
from typing import Any

from PIL import Image, ImageFile

from driftguard.errors import DriftguardError
from driftguard.images.arrays import is_array, to_numpy
from driftguard.images.containers.container import Options
from driftguard.images.decoding.bands import CHANNEL_COUNTS, MOST_BANDS_UNSAID
from driftguard.images.item import Item
from driftguard.images.limits import MAX_FILE_BYTES
from driftguard.images.sources.columns import Columns, Named
from driftguard.images.sources.containers import Containers, format_of
from driftguard.images.sources.rows import items_from_rows
from driftguard.images.sources.unpacking import Unpacker, starts_with_a_batch
from driftguard.images.values import image_item, unreadable_item
from driftguard.storage.errors import NoSuchFile


def stack_of(array: Any) -> Any:
    """An array given as the whole source, with one image along its first axis."""
    shape = tuple(array.shape)
    if len(shape) == 2 or (len(shape) == 3 and _ends_in_bands(shape)):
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


def _ends_in_bands(shape: tuple[int, ...]) -> bool:
    """As (32, 32, 5) does: nobody means 32 grey images that are 5 pixels wide."""
    is_slight = shape[2] <= MOST_BANDS_UNSAID and 2 * shape[2] < min(shape[:2])
    return is_slight or shape[2] in CHANNEL_COUNTS


def items_from_samples(samples: Any) -> Iterator[Item]:
    """`samples` is an iterable, or a dataset that has only a length and indices."""
    # Images are read later, by when a generator may have closed or overwritten what it gave.
    fleeting = not isinstance(samples, Sequence)
    unpacker, positions = Unpacker(samples), count()
    if not isinstance(samples, Iterable):  # a torch Dataset need not raise IndexError past its end
        samples = map(samples.__getitem__, range(len(samples)))
    for sample in samples:
        for value in unpacker.images_in(sample):
            name = f"image {next(positions)}"
            if _names_a_container(value):
                yield from _images_within(os.fspath(value))
            else:
                yield _item(value, name, fleeting)


def is_one_image(sample: Any) -> bool:
    """Whether a sample is sure to give exactly one item."""
    if isinstance(sample, tuple) and len(sample) == 2:
        return not starts_with_a_batch(sample) and is_one_image(sample[0])
    if is_array(sample):
        return bool(sample.ndim != 4)
    is_single = isinstance(sample, str | os.PathLike | bytes | Image.Image | Item)
    return is_single and not _names_a_container(sample)


def _names_a_container(value: Any) -> bool:
    return isinstance(value, str | os.PathLike) and format_of(os.fspath(value)) is not None


def _images_within(path: str) -> Iterable[Item]:
    source = Containers(path)
    source.options = Options(among_others=True)
    try:
        return source.images()
    except NoSuchFile:  # skipped, as any other path in a list is
        return [image_item(path, path)]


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
