"""The kinds of source. A new one is a `Source` in a file of its own, and a line here."""

from driftguard.images.logged.roles import Roles
from driftguard.images.sources import lakes, saved, spool, tables
from driftguard.images.sources.rows import Named
from driftguard.images.sources.source import Source

# The first that accepts a location reads it.
KINDS: list[type[Source]] = [
    saved.SavedScores,
    tables.Table,
    spool.Spool,
    saved.FilesOrScores,
]


def source_at(location: str, roles: Roles | None = None) -> Source:
    """`roles` apply if it is a table, or a folder of them."""
    kind = _kind_of(location)
    if kind is tables.Table or kind is saved.FilesOrScores:
        return kind(location, Named(roles=roles))
    return kind(location)


def is_table(location: str) -> bool:
    """For a folder this takes a listing."""
    return table_at(location, Named()) is not None


def table_at(location: str, named: Named) -> tables.Table | None:
    kind = _kind_of(location)
    if kind is saved.FilesOrScores and saved.is_lake(location):
        return lakes.Lake(location, named)
    return tables.Table(location, named) if kind is tables.Table else None


def _kind_of(location: str) -> type[Source]:
    return next(kind for kind in KINDS if kind.accepts(location))
