"""Readers for a whole source that hold no images in memory, and work in any order."""

import threading
from collections.abc import Iterator
from functools import cached_property, lru_cache, partial

from driftguard.images.containers.container import Container, Member, Reader
from driftguard.images.containers.scratch import Scratch, on_disk
from driftguard.images.containers.video import Video
from driftguard.images.item import Content
from driftguard.storage.listing import ListedFile

_CLIPS_KEPT = 8  # of those that were downloaded


class Rereader:
    """Frames are decoded again, as they would fill a disk. All else goes to a temporary file."""

    def __init__(self) -> None:
        self._downloaded = lru_cache(_CLIPS_KEPT)(on_disk)
        self._lock = threading.Lock()

    def of(self, file: ListedFile, container: Container) -> Iterator[Reader]:
        if isinstance(container, Video):
            return (partial(self._frame, file, container, each) for each in container.members)
        return map(self._scratch.keep, container.read(container.members))

    @cached_property
    def _scratch(self) -> Scratch:
        return Scratch()

    def _frame(self, file: ListedFile, video: Video, member: Member) -> Content:
        if file.place.remote:
            with self._lock:
                (read,) = video.read_from(self._downloaded(file), [member])
        else:
            with on_disk(file) as stream:
                (read,) = video.read_from(stream, [member])
        return read()
