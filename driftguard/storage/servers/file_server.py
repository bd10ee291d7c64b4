"""A server of files and folders that is spoken to over a login, as an fsspec file system."""

import os
import posixpath
import socket
import uuid
from abc import ABC, abstractmethod
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar
from urllib.parse import quote, unquote

from fsspec import AbstractFileSystem
from fsspec.spec import AbstractBufferedFile

from driftguard.storage.errors import LoginRefused
from driftguard.storage.servers.pool import Pool

SECONDS_TO_ANSWER = 30.0

Details = dict[str, Any]  # type, size and mtime, as fsspec has them
T = TypeVar("T")


class Connection(ABC):
    """A fault of one path is a FileNotFoundError or a PermissionError."""

    @abstractmethod
    def children(self, folder: str) -> dict[str, Details]: ...

    @abstractmethod
    def details(self, path: str) -> Details: ...

    @abstractmethod
    def read(self, path: str, start: int, count: int | None) -> bytes: ...

    @abstractmethod
    def write(self, path: str, content: bytes) -> None: ...

    @abstractmethod
    def replace(self, source: str, target: str) -> None: ...

    @abstractmethod
    def make_folder(self, path: str) -> None: ...

    @abstractmethod
    def remove(self, path: str) -> None: ...

    @abstractmethod
    def close(self) -> None: ...


# fsspec makes a file system for each thread, and all of them share the server's few connections.
_pools: dict[tuple[object, ...], Pool[Connection]] = {}


class FileServer(AbstractFileSystem):  # type: ignore[misc]
    root_marker = "/"

    def __init__(self, host: str, password: str | None = None, **options: Any) -> None:
        super().__init__()
        self._host, self._password = host, password
        self._options = {"timeout": SECONDS_TO_ANSWER} | options

    def connect(self, host: str, password: str | None, options: dict[str, Any]) -> Connection:
        raise NotImplementedError

    @classmethod
    def _strip_protocol(cls, path: str) -> str:
        return "/" + path.strip("/")

    def ls(self, path: str, detail: bool = True, **_: Any) -> list[Any]:
        folder = self._strip_protocol(path)
        children = self._run(lambda server: server.children(folder))
        found = [each | {"name": posixpath.join(folder, name)} for name, each in children.items()]
        return found if detail else [each["name"] for each in found]

    def info(self, path: str, **_: Any) -> Details:
        path = self._strip_protocol(path)
        return self._run(lambda server: server.details(path)) | {"name": path}

    def cat_file(
        self, path: str, start: int | None = None, end: int | None = None, **_: Any
    ) -> bytes:
        path, offset = self._strip_protocol(path), start or 0
        count = None if end is None else end - offset
        return self._run(lambda server: server.read(path, offset, count))

    def pipe_file(self, path: str, value: bytes, mode: str = "overwrite", **_: Any) -> None:
        """Under a hidden name first, so that no reader sees a part of it."""
        folder = posixpath.dirname(path := self._strip_protocol(path))
        partial = posixpath.join(folder, f".{uuid.uuid4().hex}.partial")
        self.makedirs(folder, exist_ok=True)
        try:
            self._run(lambda server: server.write(partial, value))
            self._run(lambda server: server.replace(partial, path))
        except PermissionError:
            with suppress(OSError):
                self.rm_file(partial)
            raise

    def makedirs(self, path: str, exist_ok: bool = False) -> None:
        path = self._strip_protocol(path)
        try:
            self.info(path)
        except FileNotFoundError:
            if path == "/":
                raise
            self.makedirs(posixpath.dirname(path), exist_ok=True)
            try:
                self._run(lambda server: server.make_folder(path))
            except OSError:
                if not self.isdir(path):  # another writer may have made it
                    raise

    def rm_file(self, path: str) -> None:
        self._run(lambda server: server.remove(self._strip_protocol(path)))

    def _open(self, path: str, mode: str = "rb", **options: Any) -> AbstractBufferedFile:
        return _ReadInRanges(self, path, mode, **options)

    def _run(self, work: Callable[[Connection], T]) -> T:
        login = os.getpid(), type(self), self._host, self._password, repr(self._options)
        return _pools.setdefault(login, Pool(self._log_in)).run(work)

    def _log_in(self) -> Connection:
        """A password in a URL may be written as it is, or percent-encoded."""
        first, second = self._password, self._password and unquote(self._password)
        if second and quote(second, "") == first:  # the likelier first: refusals lock accounts
            first, second = second, first
        try:
            try:
                return self.connect(self._host, first, dict(self._options))
            except LoginRefused:
                if first == second:
                    raise
            return self.connect(self._host, second, dict(self._options))
        except socket.gaierror:
            raise ConnectionError(f"the host {self._host} is not known") from None
        except (FileNotFoundError, PermissionError) as error:  # of a key file, or a firewall
            raise ConnectionError(str(error)) from None


class _ReadInRanges(AbstractBufferedFile):  # type: ignore[misc]
    def _fetch_range(self, start: int, end: int) -> bytes:
        return bytes(self.fs.cat_file(self.path, start, min(end, self.size)))
