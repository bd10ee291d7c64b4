"""The kinds of source. A new one is a `Source` in a file of its own, and a line here."""

from dataclasses import replace

from driftguard.images.containers.arrays import Arrays
from driftguard.images.containers.container import Options
from driftguard.images.logged.roles import Roles
from driftguard.images.sources import (
    cameras,
    chained,
    containers,
    folders,
    lakes,
    saved,
    spool,
    tables,
)
from driftguard.images.sources.columns import Named
from driftguard.images.sources.source import Source

# The first that accepts a location reads it.
KINDS: list[type[Source]] = [
    cameras.Camera,
    chained.Chained,
    containers.Containers,
    saved.SavedScores,
    tables.Table,
    spool.Spool,
    folders.Folder,
]


def source_at(
    location: str, roles: Roles | None = None, options: Options | None = None, *, live: bool = False
) -> Source:
    """`roles` apply to tables. If `live`, the web address of one picture is a camera's."""
    kind = _kind_of(location)
    options = replace(options or Options(), array=roles.image if roles else None)
    source: Source
    is_sampled = (live or options.frames) and not roles
    if kind is folders.Folder and is_sampled and cameras.may_be_a_snapshot(location):
        source = cameras.Camera(location)
    elif kind is tables.Table or kind is folders.Folder:
        source = kind(location, Named(roles=roles))
    else:
        source = kind(location)
    source.options = options
    return source


def is_table(location: str) -> bool:
    """For a folder this takes a listing."""
    return table_at(location, Named()) is not None


def table_at(location: str, named: Named) -> tables.Table | None:
    kind = _kind_of(location)
    if kind is folders.Folder and saved.is_lake(location):
        return lakes.Lake(location, named)
    return tables.Table(location, named) if kind is tables.Table else None


def holds_arrays(location: str) -> bool:
    kind = _kind_of(location)
    if kind is folders.Folder:
        return folders.Folder(location).other_kind() == Arrays.kind
    return kind is containers.Containers and containers.format_of(location) is Arrays


def _kind_of(location: str) -> type[Source]:
    return next(kind for kind in KINDS if kind.accepts(location))
