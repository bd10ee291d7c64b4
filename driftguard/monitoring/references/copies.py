"""The state folder's copy of each version of a reference, named by its hash."""

from __future__ import annotations

import hashlib
from functools import lru_cache
from typing import TYPE_CHECKING

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.schema import VersionRow
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.references.files import reference_location
from driftguard.storage.files import read_bytes, write_atomically
from driftguard.storage.names import public_name

if TYPE_CHECKING:
    from driftguard.reference.reference import Reference


class LostVersion(DriftguardError):
    """Its copy is gone or damaged, and the configured file holds another."""


@lru_cache(maxsize=4)
def load_reference(location: str, device: str) -> Reference:
    """Cached, since a stored version never changes."""
    from driftguard.reference.reference import Reference

    return Reference.load(location, device=device)


def whole_copy(folder: StateFolder, monitor: Monitor, version: VersionRow) -> bytes:
    """Restored from the configured file if need be."""
    copy = folder.reference(version.sha256)
    if content := _content_if_it_is(version, copy):
        return content
    if content := _content_if_it_is(version, reference_location(monitor, version.segment)):
        write_atomically(copy, content)
        return content
    raise LostVersion(
        f"version {version.number} of the reference is lost: {public_name(copy)} is missing or "
        "damaged. Restore that file from a backup, or put another version in use with "
        "`driftguard versions promote` or `build`"
    )


def _content_if_it_is(version: VersionRow, location: str) -> bytes | None:
    try:
        content = read_bytes(location)
    except FileNotFoundError:
        return None
    return content if hashlib.sha256(content).hexdigest() == version.sha256 else None
