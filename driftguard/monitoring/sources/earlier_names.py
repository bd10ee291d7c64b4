"""Learning what names held from the windows of a ledger that had an earlier format."""

import io
from collections import defaultdict
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any

from sqlalchemy import select

from driftguard.errors import DriftguardError
from driftguard.images.sources.table_files import open_parquet
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.names import Held, read_names, write_names
from driftguard.monitoring.ledger.schema import ChunkRow, ImageRow
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.storage.places import PARALLEL_DOWNLOADS, Place

_IMAGES_AT_ONCE = 10_000
_PROBES = 3  # among so many, for where the source used to be

Scored = tuple[int | None, int | None]  # where an image's scores are: its window, or its chunk


def learn_earlier_names(ledger: Ledger, folder: StateFolder, root: Place) -> None:
    """Newest first. After a kill, it reads no window again."""
    prefixes = [(root / "").name]
    columns = ImageRow.id, ImageRow.name, ImageRow.window_number, ImageRow.chunk
    # Concatenating keeps SQLite from an index by monitor, after which each batch would sort all.
    query = select(*columns).where(ImageRow.monitor + "" == folder.monitor)
    query = newest = query.order_by(ImageRow.id.desc()).limit(_IMAGES_AT_ONCE)
    while True:
        with ledger.begin() as session:
            images = session.execute(query).all()
        if not images:
            return
        for image in images[:: 1 + len(images) // _PROBES]:
            if not image.name.startswith(tuple(prefixes)):
                prefixes += _earlier_prefix(image.name, root)
        paths = {
            image.name.removeprefix(prefix): image
            for image in reversed(images)
            if (prefix := next(filter(image.name.startswith, prefixes), None))
        }
        with ledger.begin() as session:
            known = read_names(session, folder.monitor, paths)
        wanted: dict[Scored, list[str]] = defaultdict(list)
        for path in paths.keys() - known.keys():
            wanted[paths[path].window_number, paths[path].chunk].append(path)
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            found = zip(wanted, pool.map(partial(_digests, ledger, folder), wanted), strict=True)
            names = {
                path: Held(digest=digests.get(paths[path].name))
                for scored, digests in found
                for path in wanted[scored]
            }
        with ledger.begin() as session:
            write_names(session, folder.monitor, names)
        query = newest.where(ImageRow.id < images[-1].id)


def _earlier_prefix(name: str, root: Place) -> list[str]:
    """If the source has moved, the part of a name that was its place."""
    steps = name.split("/")
    for at in range(1, len(steps)):
        with suppress(DriftguardError):
            if steps[at] and (root / "/".join(steps[at:])).details():
                return ["/".join(steps[:at]) + "/"]
    return []


def _digests(ledger: Ledger, folder: StateFolder, scored: Scored) -> dict[str, int]:
    import pyarrow.parquet

    window, chunk = scored
    if chunk is not None:
        with ledger.reading() as session:
            content = session.get_one(ChunkRow, chunk).parquet
        return _by_name(pyarrow.parquet.ParquetFile(io.BytesIO(content)))
    if window is not None:
        with suppress(DriftguardError), open_parquet(Place.at(folder.scores(window))) as file:
            return _by_name(file)
    return {}


def _by_name(file: Any) -> dict[str, int]:
    columns: dict[str, Sequence[Any]] = file.read(["name", "digest"], use_threads=False).to_pydict()
    return dict(zip(columns.get("name", ()), columns.get("digest", ()), strict=True))
