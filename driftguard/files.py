"""Reading and atomically writing whole files, on a disk or at an fsspec URL."""

import os
import uuid
from pathlib import Path

import fsspec
from fsspec.implementations.local import LocalFileSystem


def read_bytes(location: str | Path) -> bytes:
    filesystem, path = fsspec.url_to_fs(str(location))
    return bytes(filesystem.cat_file(path))


def write_atomically(location: str | Path, content: bytes) -> None:
    """Readers see the old file or the whole new one, even after a crash or on a full disk."""
    filesystem, path = fsspec.url_to_fs(str(location))
    if not isinstance(filesystem, LocalFileSystem):
        filesystem.pipe_file(path, content)  # an object appears only when its upload completes
        return
    target = Path(path)
    target.parent.mkdir(parents=True, exist_ok=True)
    partial = target.with_name(f".{uuid.uuid4().hex}.partial")
    try:
        with partial.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        partial.replace(target)
    finally:
        partial.unlink(missing_ok=True)
