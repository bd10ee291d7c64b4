"""Finding the images that a table of labels names."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

from sqlalchemy import select

from driftguard.monitoring.labelling.ids import endings, image_key, plain_path, window_of
from driftguard.monitoring.labelling.stored import batches
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import ImageRow

_WINDOWS_PER_QUERY = 20


class Match(NamedTuple):
    image: int  # the ledger's number for it
    window: int | None  # none while it waits
    predicted: str | None
    label: str | None  # so far


Matches = Iterator[tuple[str, list[Match]]]

_MATCH = (ImageRow.id, ImageRow.window_number, ImageRow.predicted, ImageRow.label)


def by_key(ledger: Ledger, monitor: str, keys: Collection[str]) -> Matches:
    for window in sorted({*filter(None, map(window_of, keys))}):
        query = select(ImageRow.key, *_MATCH).filter_by(monitor=monitor, window_number=window)
        with ledger.reading() as session:
            rows = session.connection().execute(query).all()
        for row in rows:
            if (key := image_key(window, row.key)) in keys:
                yield key, [Match(*row[1:])]


def by_id(ledger: Ledger, monitor: str, ids: Iterable[str]) -> Matches:
    # With the monitor in the query, SQLite would choose the index of that.
    query = select(ImageRow.monitor, ImageRow.logged_id, *_MATCH)
    for batch in batches(ids):
        with ledger.reading() as session:
            rows = session.connection().execute(query.where(ImageRow.logged_id.in_(batch))).all()
        found = defaultdict(list)
        for row in rows:
            if row.monitor == monitor:
                found[row.logged_id].append(Match(*row[2:]))
        yield from found.items()


def by_path(
    ledger: Ledger, monitor: str, paths: Collection[str], windows: Sequence[int]
) -> Iterator[tuple[str, list[Match], str]]:
    """Among the images without an id, judged or not. One that waits comes with its full path."""
    wanted = {*map(plain_path, paths)}
    found: dict[str, list[Match]] = defaultdict(list)
    names: dict[str, str] = {}
    query = select(ImageRow.name, *_MATCH).filter_by(monitor=monitor, logged_id=None, problem=None)
    parts = [ImageRow.window_number.in_(batch) for batch in batches(windows, _WINDOWS_PER_QUERY)]
    for part in [ImageRow.window_number.is_(None), *parts] if paths else ():
        with ledger.reading() as session:
            rows = session.connection().execute(query.where(part)).all()
        for row in rows:
            for ending in wanted.intersection(endings(row.name)):
                found[ending].append(match := Match(*row[1:]))
                if match.window is None:
                    names[ending] = plain_path(row.name)
    for path in paths:
        plain = plain_path(path)
        yield path, found.get(plain, []), names.get(plain, plain)
