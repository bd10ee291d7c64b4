"""Temporary files, which keep images out of memory. They have no name, so a kill leaves none."""

import pickle
import tempfile
import threading
import weakref
from functools import partial
from pathlib import Path
from typing import BinaryIO, cast

from driftguard.images.containers.container import Reader, check_unpacked_size
from driftguard.images.containers.readers import Refusal
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Content, UnreadableImage
from driftguard.storage.errors import StorageUnavailable, reaching
from driftguard.storage.listing import ListedFile

_PIECE_BYTES = 8 * 2**20


class Scratch:
    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._file = _temporary_file()
        self.close = weakref.finalize(self, self._file.close)

    def add(self, content: bytes) -> int:
        """Where it starts."""
        with self._lock:
            start = self._file.seek(0, 2)
            _write(self._file, content)
            return start

    def at(self, start: int, size: int) -> bytes:
        with self._lock:
            self._file.seek(start)
            return self._file.read(size)

    def keep(self, read: Reader) -> Reader:
        """A reader of the same that holds nothing in memory."""
        try:
            content = pickle.dumps(read())
        except UnreadableImage as reason:
            return Refusal(str(reason))
        return partial(self._kept, self.add(content), len(content))

    def _kept(self, start: int, size: int) -> Content:
        return cast(Content, pickle.loads(self.at(start, size)))


def on_disk(file: ListedFile) -> BinaryIO:
    """The file, or a copy from one download: not every server can seek."""
    place = file.place
    try:
        with reaching(place.name):
            if place.remote:
                return _downloaded(file)
            if not Path(place.path).is_file():  # a pipe would never answer
                raise UnreadableImage("not a regular file")
            return Path(place.path).open("rb")
    except (StorageUnavailable, FileNotFoundError):
        FileReader(place, file.size).head(1)  # which tells a fault of this one file
        raise


def _downloaded(file: ListedFile) -> BinaryIO:
    check_unpacked_size(size := file.size, packed=size)
    copy, size = _temporary_file(), 0
    # Without a block size, a web server is asked once, and for no range.
    options = {"block_size": 0} if file.place.path.startswith(("http://", "https://")) else {}
    try:
        with file.place.filesystem.open(file.place.path, "rb", **options) as stream:
            while piece := stream.read(_PIECE_BYTES):
                check_unpacked_size(size := size + len(piece), packed=size)
                _write(copy, piece)
    except BaseException:
        copy.close()
        raise
    copy.seek(0)
    return copy


def _temporary_file() -> BinaryIO:
    with reaching("a temporary file", to="write"):
        return tempfile.TemporaryFile()


def _write(file: BinaryIO, content: bytes) -> None:
    with reaching(f"a temporary file in {tempfile.gettempdir()} (TMPDIR)", to="write"):
        file.write(content)
        file.flush()
