"""One way in for everything that the public interface calls `images`."""

import os
from collections.abc import Iterable, Mapping
from typing import Any

from PIL import Image

from driftguard.errors import DriftguardError
from driftguard.images.arrays import is_array
from driftguard.images.containers.container import Options
from driftguard.images.item import Item
from driftguard.images.logged.roles import Roles
from driftguard.images.sources.columns import Named
from driftguard.images.sources.kinds import holds_arrays, source_at, table_at
from driftguard.images.sources.samples import is_one_image, items_from_samples, stack_of
from driftguard.images.sources.source import Counted, Source
from driftguard.images.sources.tables import read_frame
from driftguard.images.values import image_item


def find_images(
    images: Any,
    group_column: str | None = None,
    roles: Roles | None = None,
    options: Options | None = None,
) -> Iterable[Item]:
    """The images of a source, in its own order, read only as they are asked for.

    The result has a length where that is cheap to know. It is for showing progress: a folder may
    change while it is read.
    """
    if isinstance(images, Counted):
        return images
    if isinstance(images, str | os.PathLike):
        return source_for(os.fspath(images), group_column, roles, options).images()
    if hasattr(images, "itertuples"):
        return Counted(lambda: read_frame(images, Named(group_column, roles)), len(images))
    _require_no_columns(group_column, roles)
    if hasattr(images, "tolist") and (hasattr(images, "iloc") or _holds_objects(images)):
        return _samples(images.tolist())  # a pandas column, or an array of paths or ragged images
    if is_array(images):
        stack = stack_of(images)
        return Counted(
            lambda: (image_item(image, f"image {row}") for row, image in enumerate(stack)),
            len(stack),
        )
    return _samples([images] if isinstance(images, Image.Image | bytes | Mapping) else images)


def source_for(
    location: str,
    group_column: str | None = None,
    roles: Roles | None = None,
    options: Options | None = None,
) -> Source:
    """Unlike `source_at`, it refuses the names of columns where there are none."""
    named = Named(group_column, roles)
    if named != Named() and (table := table_at(location, named)):
        return table
    names_an_array = roles and roles.image and holds_arrays(location)
    _require_no_columns(group_column, None if names_an_array else roles)
    return source_at(location, roles, options)


def _require_no_columns(group_column: str | None, roles: Roles | None) -> None:
    if group_column is not None:
        raise DriftguardError(f"Only a table has a column {group_column!r} to take groups from.")
    if roles is not None:
        raise DriftguardError(
            "Only a CSV or Parquet table, a JSON log or a frame has columns to name."
        )


def _holds_objects(array: Any) -> bool:
    return getattr(getattr(array, "dtype", None), "kind", "") in ("O", "U") and array.ndim == 1


def _samples(samples: Any) -> Iterable[Item]:
    if isinstance(samples, list | tuple) and all(map(is_one_image, samples)):
        return Counted(lambda: items_from_samples(samples), len(samples))
    is_indexed = hasattr(samples, "__getitem__") and hasattr(samples, "__len__")
    if is_indexed or isinstance(samples, Iterable):
        return items_from_samples(samples)
    raise DriftguardError(
        f"Cannot find images in a value of type {type(samples).__name__}. Pass a folder, glob, "
        "URL, table, array, tensor, dataset, or an iterable of paths or images."
    )
