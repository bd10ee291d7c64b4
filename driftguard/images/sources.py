"""One way in for everything that the public interface calls `images`."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import Any

from PIL import Image

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.listing import list_image_files
from driftguard.images.samples import is_one_image, items_from_samples, stack_of
from driftguard.images.storage import is_url
from driftguard.images.tables import count_rows, is_table, read_frame, read_table
from driftguard.images.values import image_item, is_array


def find_images(images: Any, group_column: str | None = None) -> Iterable[Item]:
    """The images of a source, in its own order, read only as they are asked for.

    The result has a length where that is cheap to know. It is for showing progress: a folder may
    change while it is read.
    """
    location = os.fspath(images) if isinstance(images, str | os.PathLike) else None
    if location is not None and is_table(location):
        rows = count_rows(location)
        if rows is None:
            return read_table(location, group_column)
        return _Counted(lambda: read_table(location, group_column), rows)
    if hasattr(images, "itertuples"):
        return _Counted(lambda: read_frame(images, group_column), len(images))
    if group_column is not None:
        raise DriftguardError(f"Only a table has a column {group_column!r} to take groups from.")
    if location is not None:
        return _files_at(location)
    if hasattr(images, "tolist") and (hasattr(images, "iloc") or _holds_objects(images)):
        return _samples(images.tolist())  # a pandas column, or an array of paths or ragged images
    if is_array(images):
        stack = stack_of(images)
        return _Counted(
            lambda: (image_item(image, f"image {row}") for row, image in enumerate(stack)),
            len(stack),
        )
    return _samples([images] if isinstance(images, Image.Image | bytes | Mapping) else images)


@dataclass(frozen=True)
class _Counted:
    items: Callable[[], Iterator[Item]]
    count: int

    def __iter__(self) -> Iterator[Item]:
        return self.items()

    def __len__(self) -> int:
        return self.count


def _files_at(location: str) -> Iterable[Item]:
    if is_url(location):
        return [file.item() for file in list_image_files(location)]  # one listing, as it is slow
    count = sum(1 for _ in list_image_files(location))
    return _Counted(lambda: (file.item() for file in list_image_files(location)), count)


def _holds_objects(array: Any) -> bool:
    return getattr(getattr(array, "dtype", None), "kind", "") in ("O", "U") and array.ndim == 1


def _samples(samples: Any) -> Iterable[Item]:
    if isinstance(samples, list | tuple) and all(map(is_one_image, samples)):
        return _Counted(lambda: items_from_samples(samples), len(samples))
    if isinstance(samples, Iterable):
        return items_from_samples(samples)
    if hasattr(samples, "__getitem__") and hasattr(samples, "__len__"):
        # A torch Dataset need not raise IndexError past its end, so it cannot just be iterated.
        return items_from_samples(samples[index] for index in range(len(samples)))
    raise DriftguardError(
        f"Cannot find images in a value of type {type(samples).__name__}. Pass a folder, glob, "
        "URL, table, array, tensor, dataset, or an iterable of paths or images."
    )
