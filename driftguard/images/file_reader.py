"""Reading an image file, and telling a fault of that file from an outage of its store."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from driftguard.images.item import Item, UnreadableImage
from driftguard.images.limits import check_file_size
from driftguard.storage.errors import reaching
from driftguard.storage.places import Place


def file_item(place: Place, size: int | None = None, relative: str = "") -> Item:
    return Item(place.name, FileReader(place, size), remote=place.remote, relative=relative)


@dataclass(frozen=True, slots=True)
class FileReader:
    place: Place
    size: int | None = None  # from a listing; saves a request

    def __call__(self) -> bytes:
        with self._reading():
            return self._download() if self.place.remote else self._read()

    def head(self, count: int) -> bytes:
        """The first bytes."""
        place = self.place
        with self._reading():
            if self.size == 0 or not (place.remote or Path(place.path).is_file()):
                return b""  # a store refuses a range of nothing, and a pipe would never answer
            return bytes(place.filesystem.cat_file(place.path, start=0, end=count))

    @contextmanager
    def _reading(self) -> Iterator[None]:
        with reaching(self.place.name):
            try:
                yield
            except Exception as error:
                if reason := _fault_of_the_file(error):
                    raise UnreadableImage(reason) from None
                raise

    def _read(self) -> bytes:
        path = Path(self.place.path)
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImage("not a regular file")
        check_file_size(status.st_size)
        return path.read_bytes()

    def _download(self) -> bytes:
        filesystem, path, size = self.place.filesystem, self.place.path, self.size
        if size is None:
            # These may stand for an outage or a wrong key. Only the download tells which.
            with suppress(FileNotFoundError, PermissionError):
                size = filesystem.size(path)
                if size is None:
                    return self._stream()
        check_file_size(size or 0)
        return bytes(filesystem.cat_file(path))

    def _stream(self) -> bytes:
        """A web server need not state a size, and a camera's stream never ends."""
        content = bytearray()
        with self.place.filesystem.open(self.place.path, "rb") as file:
            while piece := file.read(2**20):
                content += piece
                check_file_size(len(content))
        return bytes(content)


def _fault_of_the_file(error: Exception) -> str | None:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return "the file does not exist"
    if getattr(error, "errno", None) in (errno.ENAMETOOLONG, errno.ELOOP):
        return "the path is too long, or is a link to itself"
    if isinstance(error, PermissionError):
        # s3fs raises the same for a wrong or expired key, which is no fault of this file.
        s3_error = getattr(error.__cause__, "response", {}).get("Error", {})
        if s3_error.get("Code", "AccessDenied") == "AccessDenied":
            return "permission to read the file was denied"
    if getattr(error, "status", None) in (403, 410):
        return "the server refused the file"
    return None
