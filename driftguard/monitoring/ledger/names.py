"""What each file's name last held."""

from collections.abc import Iterable, Mapping
from itertools import islice
from typing import NamedTuple

from sqlalchemy import select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.orm import Session

from driftguard.images.sources.source import key_of
from driftguard.monitoring.ledger.database import VALUES_PER_QUERY
from driftguard.monitoring.ledger.schema import NameRow


class Held(NamedTuple):
    """The fields of a `NameRow`."""

    size: int | None = None
    digest: int | None = None
    written: float | None = None
    repeated: bool = False


_FIELDS = [*Held()._asdict()]


def read_names(session: Session, monitor: str, paths: Iterable[str]) -> dict[str, Held]:
    """Of those that are known, by their paths below the source."""
    query = select(NameRow.key, *(getattr(NameRow, field) for field in _FIELDS))
    query, remaining, found = query.filter_by(monitor=monitor), iter(paths), {}
    while some := {key_of(path): path for path in islice(remaining, VALUES_PER_QUERY)}:
        for key, *fields in session.connection().execute(query.where(NameRow.key.in_(some))):
            found[some[key]] = Held(*fields)
    return found


def write_names(session: Session, monitor: str, names: Mapping[str, Held]) -> None:
    if not names:
        return
    connection = session.connection()
    rows = (sqlite.insert if connection.dialect.name == "sqlite" else postgresql.insert)(NameRow)
    fields = {field: rows.excluded[field] for field in _FIELDS}
    connection.execute(
        rows.on_conflict_do_update(index_elements=["monitor", "key"], set_=fields),
        [{"monitor": monitor, "key": key_of(p), **held._asdict()} for p, held in names.items()],
    )
