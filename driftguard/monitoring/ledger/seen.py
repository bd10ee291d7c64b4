"""Which keys a monitor has taken."""

from collections.abc import Iterable
from itertools import islice

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.database import VALUES_PER_QUERY
from driftguard.monitoring.ledger.schema import SeenRow


def seen_among(session: Session, monitor: str, keys: Iterable[bytes]) -> set[bytes]:
    query, remaining = select(SeenRow.key).filter_by(monitor=monitor), iter(keys)
    seen: set[bytes] = set()
    while some := [*islice(remaining, VALUES_PER_QUERY)]:
        seen.update(session.connection().scalars(query.where(SeenRow.key.in_(some))))
    return seen
