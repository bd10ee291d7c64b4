"""Reaching files on a disk or at an fsspec URL, without letting credentials into any text."""

import errno
import os
import re
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from driftguard.errors import DriftguardError
from driftguard.images.item import Item, UnreadableImage
from driftguard.images.limits import check_file_size

PARALLEL_DOWNLOADS = 32

_URL = re.compile(r"(?:\w+::)*[A-Za-z][\w+.-]+://")
# A password may hold "/" or "@", while "host:9000/a@2x.png" holds none.
_PASSWORD = re.compile(r"(?<=://)[^/:\s\[]*:(?!\d+/|[/\\]|:\w+://)[^@\s]*@(?:[^/@\s]*@)*")
_WEB_TOKEN = re.compile(r"(https?://)[^/@\s]*@")
_WEB_QUERY = re.compile(r"(https?://[^?]*)\?\S*")


class StorageUnavailable(DriftguardError, ConnectionError):
    """The store failed, not one file in it: nothing is skipped, and a later try may work."""


class NoSuchFile(DriftguardError, FileNotFoundError):
    """Nothing is at the location, or a folder is where a file should be."""


def is_url(location: str) -> bool:
    return _URL.match(location) is not None


def public_name(location: str) -> str:
    """A path or URL fit to show and store: valid Unicode, with no password or signed query."""
    if "://" in location:
        location = _WEB_QUERY.sub(r"\1", _WEB_TOKEN.sub(r"\1", _PASSWORD.sub("", location)))
    return location.encode(errors="surrogateescape").decode(errors="backslashreplace")


@dataclass(frozen=True, slots=True)
class Place:
    """A file or folder. `name` is for showing; the other fields may hold credentials."""

    name: str
    path: str = field(repr=False)
    filesystem: AbstractFileSystem = field(repr=False)

    @classmethod
    def at(cls, location: str | Path) -> "Place":
        location = str(location)
        if not is_url(location):
            path = Path(os.path.abspath(os.path.expanduser(location))).as_posix()  # noqa: PTH100, PTH111
            return cls(public_name(path), path, LocalFileSystem())
        name = public_name(location)
        is_s3 = location.startswith(("s3://", "s3a://"))
        if is_s3 and _PASSWORD.search(location):
            raise DriftguardError(
                f"{name}: an S3 URL cannot carry keys. "
                "Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY instead."
            )
        with reaching(name):
            try:
                # fsspec would take "::" within a key for a chain of URLs.
                url, options = ("s3://", _s3_options()) if is_s3 else (location, {})
                filesystem, path = fsspec.url_to_fs(url, use_listings_cache=False, **options)
            except (ImportError, ValueError) as error:
                cause = public_name(str(error))
                if is_s3 and isinstance(error, ImportError):
                    cause = "S3 needs the 's3' extra: pip install '.[s3]' in driftguard's checkout"
                raise DriftguardError(f"Cannot open {name}: {cause}") from None
        if isinstance(filesystem, LocalFileSystem):
            return cls.at(path)
        if is_s3:
            path = location.partition("://")[2].rstrip("/")
        return cls(name.removesuffix("/"), path, filesystem)

    @property
    def remote(self) -> bool:
        return not isinstance(self.filesystem, LocalFileSystem)

    def details(self) -> dict[str, Any] | None:
        """None if nothing is there. fsspec's `exists` and `isfile` say so of an outage too."""
        with reaching(self.name):
            try:
                return dict(self.filesystem.info(self.path))
            except (FileNotFoundError, NotADirectoryError):
                return None

    def __truediv__(self, relative: str) -> "Place":
        name = f"{self.name.removesuffix('/')}/{public_name(relative)}"
        path = f"{self.path.removesuffix('/')}/{relative}" if self.path else relative
        return Place(name, path, self.filesystem)

    @property
    def parent(self) -> "Place":
        name, path = self.name.rpartition("/")[0], self.path.rpartition("/")[0]
        return Place(name or "/", path if self.remote else path or "/", self.filesystem)


def _s3_options() -> dict[str, Any]:
    """By default s3fs has 10 connections, and asks for every file's size before it reads it."""
    configured = fsspec.config.conf.get("s3", {}).get("config_kwargs", {})
    pool = {"max_pool_connections": PARALLEL_DOWNLOADS}
    return {"max_concurrency": 1, "config_kwargs": pool | configured}


@contextmanager
def reaching(name: str, to: str = "read") -> Iterator[None]:
    """Turn what a store raises into a message. The original may quote a URL, so it is dropped."""
    try:
        yield
    except (DriftguardError, UnreadableImage, MemoryError):
        raise
    except Exception as error:  # every fsspec backend has exception types of its own
        if isinstance(error, IsADirectoryError):
            raise NoSuchFile(f"{name} is a folder, not a file.") from None
        if isinstance(error, FileNotFoundError) and to == "read":
            raise NoSuchFile(f"{name} does not exist.") from None
        cause = public_name(getattr(error, "strerror", None) or str(error)) or type(error).__name__
        if isinstance(error, PermissionError) and is_url(name):
            cause = f"{cause.rstrip('.')}. Check the credentials and what they allow."
        raise StorageUnavailable(f"Cannot {to} {name}: {cause}") from None


def file_item(place: Place, size: int | None = None) -> Item:
    return Item(place.name, FileReader(place, size), remote=place.remote)


@dataclass(frozen=True, slots=True)
class FileReader:
    place: Place
    size: int | None = None  # from a listing; saves a request

    def __call__(self) -> bytes:
        with reaching(self.place.name):
            try:
                return self._download() if self.place.remote else self._read()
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
