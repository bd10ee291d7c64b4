"""Windows whose reports have been deleted from the state folder."""

from contextlib import suppress

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.monitoring.ledger.schema import WindowRow
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.storage.errors import reaching
from driftguard.storage.places import Place

MOST_LOOKED_FOR = 20_000  # the newest windows' reports
MOST_MADE_IN_A_PASS = 50


def lost_reports(session: Session, folder: StateFolder) -> list[WindowRow]:
    """The newest of those whose scores are still there."""
    numbers = select(WindowRow.number).filter_by(monitor=folder.monitor, published=True)
    newest = session.scalars(numbers.order_by(WindowRow.number.desc()).limit(MOST_LOOKED_FOR)).all()
    lost = sorted(set(newest) - _numbered_like(folder.report(0)), reverse=True)
    if lost:
        scored = _numbered_like(folder.scores(0))
        lost = [number for number in lost if number in scored][:MOST_MADE_IN_A_PASS]
    return [session.get_one(WindowRow, (folder.monitor, number)) for number in lost]


def _numbered_like(location: str) -> set[int]:
    """The windows that have a file in the same folder."""
    place, paths = Place.at(location.rpartition("/")[0]), []
    with reaching(place.name), suppress(FileNotFoundError):
        paths = place.filesystem.ls(place.path, detail=False)
    stems = (path.rpartition("/")[2].partition(".")[0] for path in paths)
    return {int(stem) for stem in stems if stem.isdecimal()}
