"""What one call of `log` leaves behind: nothing in it is shared with the caller."""

import os
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any

from driftguard.errors import DriftguardError
from driftguard.images.item import Content, Item, UnreadableImage
from driftguard.images.logged import values
from driftguard.images.logged.predictions import Classes
from driftguard.images.logged.record import Logged
from driftguard.images.times import TimeColumn
from driftguard.images.values import image_item, unreadable_item
from driftguard.recording.copies import constant, copy_of_image, copy_of_value
from driftguard.recording.frames import Buffers, Frame
from driftguard.storage.names import public_name

_TIMES = TimeColumn(tuple)
_LONGEST_REASON = 500


class Entry:
    """Whatever is wrong with the image or with what is said of it makes it a skipped image."""

    def __init__(self, image: Any, said: dict[str, Any], buffers: Buffers) -> None:
        """`said`: the keywords of `log`."""
        self.logged_at, self._buffers = datetime.now(UTC), buffers
        self._said: dict[str, Any] = {}
        self._image: Callable[[], Content] | str
        try:
            for name, value in said.items():
                if value is not None:
                    self._said[name] = copy_of_value(value)
            is_path = isinstance(image, str | os.PathLike)
            self._image = os.fsdecode(image) if is_path else copy_of_image(image, buffers)
        except Exception as error:  # the caller's objects may raise anything
            self._image = _refusal(error)

    def item(self, classes: Classes | None) -> Item:
        """Checked, and with its file read."""
        said, read = dict(self._said), self._image
        name = self.logged_at.isoformat(timespec="microseconds")
        known: dict[str, Any] = {"time": self.logged_at}
        try:
            known["segment"] = values.name(said.pop("segment", None))
            name = public_name(values.name(said.get("id")) or name)
            known["group"] = values.name(said.pop("group", None))
            known["time"] = _time(said.pop("time", self.logged_at))
            known["logged"] = constant(Logged.of(**said, classes=classes))
            if isinstance(read, str):
                read = constant(image_item(read, name).read())
        except Exception as error:
            read = _refusal(error)
        return Item(name, read, **known)

    def release(self) -> None:
        if isinstance(self._image, Frame):
            self._buffers.give_back(self._image.buffer)


def _time(value: Any) -> datetime:
    try:
        return _TIMES.parse(value)
    except ValueError as error:
        raise DriftguardError(f"The time {str(value)[:60]!r} {error}.") from None


def _refusal(error: Exception) -> Callable[[], Content]:
    is_ours = isinstance(error, DriftguardError | UnreadableImage)
    reason = str(error) if is_ours else f"it could not be logged ({type(error).__name__}: {error})"
    reason = public_name(reason.encode(errors="replace").decode())[:_LONGEST_REASON]
    return unreadable_item("", str(values.scalar(reason)).rstrip(".")).read
