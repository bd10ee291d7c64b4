"""What every kind of container does."""

import errno
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import datetime
from math import isfinite
from typing import BinaryIO, ClassVar

from driftguard.errors import DriftguardError
from driftguard.images.item import Content, UnreadableImage

DEFAULT_FRAME_RATE = 1.0
MAX_FRAME_RATE = 1000  # frames are named to the millisecond
MAX_MEMBERS = 250_000
MAX_UNPACKED_BYTES = 64 * 2**30
# Blank images pack that well, and so up to this size anything may.
MAX_PACKING_RATIO, ANY_RATIO_BYTES = 200, 2**30

Reader = Callable[[], Content]


class Refused(UnreadableImage):
    """The whole file is past a limit, or cannot be read without a guess."""


@dataclass(frozen=True)
class Options:
    """What a user may say of how to read a source."""

    frame_rate: float | None = None  # frames a second
    frames: int | None = None  # from a live camera
    array: str | None = None  # of those in a .npz file
    within: str = ""  # a folder or a glob in an archive
    among_others: bool = False  # the file is one of a list

    def __post_init__(self) -> None:
        rate, frames = self.frame_rate, self.frames
        is_number = isinstance(rate, int | float) and isfinite(rate)
        if rate is not None and not (is_number and 0 < rate <= MAX_FRAME_RATE):
            raise DriftguardError(
                f"The frame rate is in frames a second, above 0 and up to {MAX_FRAME_RATE:,}, "
                f"such as 0.1 for one every ten seconds; {rate!r} is not one."
            )
        if frames is not None and not (isinstance(frames, int) and frames > 0):
            raise DriftguardError(f"The number of frames must be 1 or more, not {frames!r}.")

    @property
    def seconds_per_frame(self) -> float:
        return 1 / (self.frame_rate or DEFAULT_FRAME_RATE)


@dataclass(frozen=True, slots=True)
class Member:
    path: str  # follows the file's name, as "/cats/1.jpg" or "#t=1.000" do
    position: int  # the container's own handle on it
    mark: str | None = None  # tells it from what a later file of that name holds; else its content
    offset: float | None = None  # in seconds, of a video's frame
    written: datetime | None = None


class Container(ABC):
    """An open file, with a list of its images. Raises UnreadableImage if it has none to give."""

    kind: ClassVar[str]  # stored in ledgers
    suffixes: ClassVar[tuple[str, ...]]

    def __init__(self, stream: BinaryIO, options: Options, *, alone: bool) -> None:
        """`alone`: the user has named this very file."""
        self._stream, self._options, self._alone = stream, options, alone
        self.members: list[Member] = []
        self.damage: str | None = None  # why there may have been more
        self.finished = True  # False if its writer may yet add to it
        self.notes: list[str] = []
        self.began: datetime | None = None  # by the file's own account
        self.seconds = 0.0
        with as_damage():
            self._list()

    @abstractmethod
    def _list(self) -> None: ...

    @abstractmethod
    def read(self, members: Sequence[Member]) -> Iterator[Reader]:
        """One for each, in order. It holds its image, and works after the file is closed."""

    def close(self) -> None:
        self._stream.close()


@contextmanager
def as_damage() -> Iterator[None]:
    try:
        yield
    except (UnreadableImage, DriftguardError):
        raise
    except Exception as error:  # the formats' libraries raise nearly every type on damaged data
        is_of_the_disk = type(error) is OSError and error.errno in (errno.EIO, errno.ESTALE)
        if is_of_the_disk or type(error) is MemoryError:
            raise
        cause = getattr(error, "strerror", None) or str(error) or type(error).__name__
        raise UnreadableImage(f"the file is damaged or cut short ({cause[:200]})") from None


def check_member_count(count: int) -> None:
    if count > MAX_MEMBERS:
        raise Refused(f"it has more than the limit of {MAX_MEMBERS:,} members: split it in shards")


def check_unpacked_size(unpacked: int, packed: int) -> None:
    if unpacked > MAX_UNPACKED_BYTES:
        raise Refused(
            f"it holds more than the limit of {MAX_UNPACKED_BYTES >> 30} GiB: split it in shards"
        )
    if unpacked > max(ANY_RATIO_BYTES, MAX_PACKING_RATIO * packed):
        raise Refused(f"it unpacks to more than the limit of {MAX_PACKING_RATIO} times its size")
