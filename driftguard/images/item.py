"""One image on its way in, before it is decoded."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray
from PIL import Image

from driftguard.images.scored import ScoredRow
from driftguard.storage.errors import UnusableFile

if TYPE_CHECKING:
    from driftguard.images.logged.record import Logged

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
    # Raises UnreadableImage to have the image skipped, and DriftguardError to stop the batch.
    logged: "Callable[[], Logged] | None" = None
    scored: ScoredRow | None = None  # it has no pixels to read, and needs no scoring
    offset: float | None = None  # of a video's frame, in seconds from the start of its clip
    is_gap: bool = False  # it stands for a folder that could not be listed


@dataclass(frozen=True)
class Skipped:
    name: str
    reason: str
