"""One image on its way in, before it is decoded."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from numpy.typing import NDArray
from PIL import Image

from driftguard.storage.errors import UnusableFile

Content = bytes | Image.Image | NDArray[Any]


class UnreadableImage(UnusableFile):
    """This one image is skipped, for the reason given; the rest of its batch goes on."""


@dataclass(frozen=True, slots=True)
class Item:
    name: str
    read: Callable[[], Content]  # may be called from any thread
    remote: bool = False  # reading waits on a network, so many reads should overlap
    time: datetime | None = None  # aware; a table's column, or a capture time
    group: str | None = None
    segment: str | None = None
    relative: str = ""  # its path below the source, which patterns are matched against


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str
