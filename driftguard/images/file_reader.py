"""Reading an image file, and telling a fault of that file from an outage of its store."""

import errno
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from driftguard.images.item import Item, UnreadableImage
from driftguard.images.limits import check_file_size
from driftguard.storage.errors import disk_fault, is_denial, reaching, s3_error_code
from driftguard.storage.places import Place

MISSING = "the file does not exist"
_NO_FILE = "not a regular file"
_NO_PATH = "the path is too long, or is a link to itself"
_DENIED = "permission to read the file was denied"
_REFUSED = "the server refused the file"
_ARCHIVED = "the object is archived, and must be restored first"
_FAILED = "the disk or mount failed to give the file"


def is_out_of_reach(reason: str) -> bool:
    """Whether an image was skipped unseen, so that a later try may work."""
    return reason.startswith((MISSING, _NO_PATH, _DENIED, _REFUSED, _ARCHIVED, _FAILED))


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
                if reason := _fault_of_the_file(error, self.place):
                    raise UnreadableImage(reason) from None
                raise

    def _read(self) -> bytes:
        path = Path(self.place.path)
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise UnreadableImage(_NO_FILE)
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


def _fault_of_the_file(error: Exception, place: Place) -> str | None:
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return MISSING
    if isinstance(error, IsADirectoryError):
        return _NO_FILE
    if getattr(error, "errno", None) in (errno.ENAMETOOLONG, errno.ELOOP):
        return _NO_PATH
    if s3_error_code(error) == "InvalidObjectState":
        return _ARCHIVED
    if is_denial(error):
        return _DENIED
    if getattr(error, "status", None) in (403, 410):
        return _REFUSED
    if not place.remote and (cause := disk_fault(error)):
        return f"{_FAILED} ({cause})"
    return None
