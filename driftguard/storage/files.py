"""Reading and atomically writing whole files, on a disk or at an fsspec URL."""

import os
import uuid
from pathlib import Path

from driftguard.storage.errors import reaching
from driftguard.storage.places import Place


def read_bytes(location: str | Path) -> bytes:
    place = Place.at(location)
    with reaching(place.name):
        return bytes(place.filesystem.cat_file(place.path))


def write_atomically(location: str | Path | Place, content: bytes) -> None:
    """Readers see the old file or the whole new one, even after a crash or on a full disk."""
    place = location if isinstance(location, Place) else Place.at(location)
    with reaching(place.name, to="write"):
        if place.remote:  # an object appears only when its upload completes
            place.filesystem.pipe_file(place.path, content)
        else:
            _replace_on_disk(Path(place.path), content)


def _replace_on_disk(target: Path, content: bytes) -> None:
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
