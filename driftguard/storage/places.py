"""A file or folder, on a disk or at an fsspec URL."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import fsspec
from fsspec import AbstractFileSystem
from fsspec.implementations.local import LocalFileSystem

from driftguard.errors import DriftguardError
from driftguard.storage.errors import reaching
from driftguard.storage.names import has_password, is_url, public_name

PARALLEL_DOWNLOADS = 32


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
            path = Path(os.path.abspath(os.path.expanduser(location))).as_posix()  # noqa: PTH100, PTH111
            return cls(public_name(path), path, LocalFileSystem())
        name = public_name(location)
        is_s3 = location.startswith(("s3://", "s3a://"))
        if is_s3 and has_password(location):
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

    @property
    def opens_anywhere(self) -> bool:
        """Whether a copy in a child process reads the same, as one of `memory://` would not."""
        module = type(self.filesystem).__module__
        return module in (
            "fsspec.implementations.local",
            "fsspec.implementations.http",
            "s3fs.core",
        )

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
