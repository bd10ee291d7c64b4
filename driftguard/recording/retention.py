"""Deleting a spool's old parts, and nothing else."""

import re
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from driftguard.errors import DriftguardError
from driftguard.images.sources import spool_layout as layout
from driftguard.storage.errors import reaching
from driftguard.storage.places import Place

_UNFINISHED = re.compile(r"\.[0-9a-f]{32}\.partial")  # of a write that a kill cut short


def prune(location: str, older_than: timedelta, *, dry_run: bool = False) -> list[layout.PartName]:
    """Gives the parts that were deleted, or would be."""
    spool = Place.at(location)
    if not (spool / layout.MARKER).details():
        raise DriftguardError(f"{spool.name} is not a spool: it has no {layout.MARKER}.")
    cutoff, old, folders = datetime.now(UTC) - older_than, [], set()
    for file in layout.list_parts(location, until=cutoff):
        if (name := layout.PartName.of(file.relative)) and name.time < cutoff:
            old.append(name)
            if not dry_run:
                _delete(file.place)
                folders.add(Path(file.place.path).parent)
    for folder in () if spool.remote else folders:
        _tidy(folder, cutoff)
    return old


def _delete(place: Place) -> None:
    with reaching(place.name, to="delete"), suppress(FileNotFoundError):
        place.filesystem.rm_file(place.path)  # another process may be pruning too


def _tidy(hour: Path, cutoff: datetime) -> None:
    with suppress(OSError):  # a folder that holds anything else stays
        for file in hour.iterdir():
            if _UNFINISHED.fullmatch(file.name) and file.stat().st_mtime < cutoff.timestamp():
                file.unlink()
        hour.rmdir()
        hour.parent.rmdir()
