"""The kinds of source. A new one is a `Source` in a file of its own, and a line here."""

from driftguard.images.logged.roles import Roles
from driftguard.images.sources import saved, spool, tables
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
    """`roles` apply if it is a table."""
    kind = _kind_of(location)
    return tables.Table(location, Named(roles=roles)) if kind is tables.Table else kind(location)


def is_table(location: str) -> bool:
    return tables.Table.accepts(location) and _kind_of(location) is tables.Table


def _kind_of(location: str) -> type[Source]:
    return next(kind for kind in KINDS if kind.accepts(location))
