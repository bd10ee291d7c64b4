"""What one call of `log` leaves behind: nothing in it is shared with the caller."""

import os
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Any

from PIL import Image

from driftguard.errors import DriftguardError
from driftguard.images.arrays import is_array, to_numpy
from driftguard.images.item import Content, Item, UnreadableImage
from driftguard.images.limits import check_file_size
from driftguard.images.logged import values
from driftguard.images.logged.record import Logged
from driftguard.images.sources.samples import pillow_item
from driftguard.images.times import TimeColumn
from driftguard.images.values import image_item, unreadable_item
from driftguard.recording.frames import Buffers, Frame, array_frame, image_frame, plain_info
from driftguard.storage.names import public_name

_TIMES = TimeColumn(tuple)
_LONGEST_REASON = 500


@dataclass(frozen=True, slots=True)
class Entry:
    logged_at: datetime
    item: Item
    path: str | None = None  # of a file that is yet to be read

    @classmethod
    def of(
        cls,
        image: Any,
        labels: dict[str, Any],
        beside: dict[str, Any],
        now: datetime,
        buffers: Buffers,
    ) -> "Entry":
        """`beside`: the arguments of `Logged.of`. Whatever is wrong makes it a skipped image."""
        name, path, known = now.isoformat(timespec="microseconds"), None, dict[str, Any](time=now)
        try:
            known["segment"] = values.name(labels["segment"])
            known["group"] = values.name(labels["group"])
            name = public_name(values.name(beside["id"]) or name)
            known["time"] = now if labels["time"] is None else _time(labels["time"])
            known["logged"] = partial(_same, Logged.of(**beside))
            if isinstance(image, str | os.PathLike):
                path, image = os.fsdecode(image), b""
            read = _copy_of(image, buffers)
        except Exception as error:  # the caller's objects may raise anything
            read, path = _refusal(error), None
        return cls(now, Item(name, read, **known), path)

    def with_file_read(self) -> Item:
        if self.path is None:
            return self.item
        try:
            return replace(self.item, read=partial(_same, image_item(self.path, "").read()))
        except Exception as error:
            return replace(self.item, read=_refusal(error))


def size_of(image: Any) -> int:
    """The bytes that a copy takes, known before it is made."""
    try:
        if isinstance(image, Image.Image):
            return 4 * image.width * image.height
        return len(image) if isinstance(image, bytes | bytearray) else int(image.nbytes)
    except Exception:
        return 0


def release(entry: Entry, buffers: Buffers) -> None:
    if isinstance(entry.item.read, Frame):
        buffers.give_back(entry.item.read.buffer)


def _copy_of(image: Any, buffers: Buffers) -> Callable[[], Content]:
    if isinstance(image, Image.Image):
        return image_frame(image, buffers) or _of_unusual_image(image)
    if isinstance(image, bytes | bytearray | memoryview):
        check_file_size(size_of(image))
    elif is_array(image):
        array = to_numpy(image)
        if array.dtype.kind not in "buif":
            raise UnreadableImage(f"an array of {array.dtype.name} does not hold pixels")
        array = array[0] if array.ndim == 4 and len(array) == 1 else array
        if array.ndim not in (2, 3):
            raise UnreadableImage(f"an array of shape {array.shape} is not one image")
        return array_frame(array, buffers)
    return image_item(image, "The image").read


def _of_unusual_image(image: Image.Image) -> Callable[[], Content]:
    """One that is opened and not yet decoded is copied as its file."""
    copy = pillow_item(image, "", fleeting=True).read()
    if isinstance(copy, Image.Image):
        copy.info = plain_info(copy)
    return partial(_same, copy)


def _time(value: Any) -> datetime:
    try:
        return _TIMES.parse(value)
    except ValueError as error:
        raise DriftguardError(f"The time {str(value)[:60]!r} {error}.") from None


def _refusal(error: Exception) -> Callable[[], Content]:
    is_ours = isinstance(error, DriftguardError | UnreadableImage)
    reason = str(error) if is_ours else f"it could not be copied ({type(error).__name__}: {error})"
    storable = values.scalar(
        public_name(reason.encode(errors="replace").decode())[:_LONGEST_REASON]
    )
    return unreadable_item("", str(storable).rstrip(".")).read


def _same(value: Any) -> Any:
    return value
