"""The kinds of source. A new one is a `Source` in a file of its own, and a line here."""

from driftguard.images.sources import files, tables
from driftguard.images.sources.source import Source

# The first that accepts a location reads it.
KINDS: list[type[Source]] = [
    tables.Table,
    files.Files,
]


def source_at(location: str) -> Source:
    return next(kind for kind in KINDS if kind.accepts(location))(location)
