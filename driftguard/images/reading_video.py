"""`driftguard.read_video`."""

import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from driftguard.images.containers.container import DEFAULT_FRAME_RATE, Options
from driftguard.images.item import Item
from driftguard.images.sources.kinds import source_at


def read_video(
    video: str | os.PathLike[str],
    frame_rate: float = DEFAULT_FRAME_RATE,
    *,
    frames: int | None = None,
) -> Iterable[Item]:
    """Frames of video, to pass wherever images are accepted.

    video: A file, a folder or glob of clips, or a camera's RTSP or snapshot URL.
    frame_rate: Frames a second, such as 0.1 for one every ten seconds.
    frames: How many to take of a live camera; by default, 50.
    """
    return _Frames(os.fspath(video), Options(frame_rate, frames))


@dataclass(frozen=True, repr=False)  # the location may hold a password
class _Frames:
    """Unlike a generator, it can be read twice."""

    location: str
    options: Options

    def __iter__(self) -> Iterator[Item]:
        return iter(source_at(self.location, options=self.options, live=True).images())
