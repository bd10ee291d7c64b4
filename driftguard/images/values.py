"""Making an item of one image, given as a path, bytes, a PIL image, an array or a tensor."""

import os
import posixpath
import re
from pathlib import Path
from typing import Any

from PIL import Image

from driftguard.errors import DriftguardError
from driftguard.images.arrays import is_array, to_numpy
from driftguard.images.base64_images import decode_image, is_base64
from driftguard.images.containers.readers import Held, Refusal
from driftguard.images.file_reader import file_item
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.limits import check_file_size
from driftguard.storage.names import is_url, public_name
from driftguard.storage.places import Place

_DRIVE = re.compile(r"[A-Za-z]:[/\\]")


def image_item(value: Any, name: str, folder: Place | None = None) -> Item:
    """`name` is for an image that is not a file. Relative paths start at `folder`."""
    try:
        value = decode_image(value) if is_base64(value) else value
        if isinstance(value, bytes | bytearray | memoryview):
            check_file_size(len(value := bytes(value)))
    except UnreadableImage as reason:
        return unreadable_item(name, str(reason))
    if isinstance(value, str | os.PathLike):
        return _path_item(os.fspath(value), folder)
    if is_array(value):
        value = to_numpy(value)
    elif not isinstance(value, bytes | Image.Image):
        raise DriftguardError(
            f"{name} is of type {type(value).__name__}, not a path, bytes, a PIL image, "
            "an array or a tensor."
        )
    return Item(public_name(name), Held(value))


def unreadable_item(name: str, reason: str) -> Item:
    return Item(public_name(name), Refusal(reason))


def _path_item(path: str, folder: Place | None) -> Item:
    if "\0" in path:
        return unreadable_item(path, "the path holds a NUL character")
    if _DRIVE.match(path) and os.name != "nt":
        return unreadable_item(path, "the path names a Windows drive: make it relative")
    return file_item(_resolve(path, folder))


def _resolve(path: str, folder: Place | None) -> Place:
    if is_url(path):
        return Place.at(path)
    if "\\" in path and not os.path.lexists(Path(folder.path if folder else "", path)):
        path = path.replace("\\", "/")  # written on Windows
    if folder is None or path.startswith(("/", "~/")) or _DRIVE.match(path):
        return Place.at(path)
    path = posixpath.normpath(path)
    while path.startswith("../"):
        folder, path = folder.parent, path.removeprefix("../")
    return folder / path
