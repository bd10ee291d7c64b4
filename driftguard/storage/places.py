"""A file or folder, on a disk or at an fsspec URL."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from driftguard.storage.clients import PARALLEL_DOWNLOADS as PARALLEL_DOWNLOADS
from driftguard.storage.clients import open_url
from driftguard.storage.errors import reaching
from driftguard.storage.names import is_url, public_name, with_home

_WEB = "driftguard.storage.servers.web"


@dataclass(frozen=True, slots=True)
class Place:
    """`name` is for showing; the other fields may hold credentials."""

    name: str
    path: str = field(repr=False)
    filesystem: AbstractFileSystem = field(repr=False)

    @classmethod
    def at(cls, location: str | Path) -> "Place":
        location = str(location)
        if not is_url(location):
            path = Path(os.path.abspath(with_home(location))).as_posix()  # noqa: PTH100
            return cls(public_name(path), path, LocalFileSystem())
        name = public_name(location)
        with reaching(name):
            filesystem, path = open_url(location)
        if isinstance(filesystem, LocalFileSystem):
            return cls.at(path)
        return cls(name.removesuffix("/"), path, filesystem)

    @property
    def remote(self) -> bool:
        return not isinstance(self.filesystem, LocalFileSystem)

    @property
    def opens_anywhere(self) -> bool:
        """Whether a copy in a child process reads the same, as one of `memory://` would not."""
        module = type(self.filesystem).__module__
        return module in ("fsspec.implementations.local", _WEB, "s3fs.core")

    @property
    def has_real_folders(self) -> bool:
        """Unlike an object store, it is listed one folder at a time."""
        return type(self.filesystem).__module__.startswith("driftguard.storage.servers.")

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
