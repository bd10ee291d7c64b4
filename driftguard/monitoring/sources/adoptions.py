"""Which kind of file a monitor reads in a folder that has no images.

Such a folder may be a recorder's, or one of images that is empty for the moment and holds a stray
video. Only what the monitor has taken so far tells them apart.
"""

from collections.abc import Iterable

from sqlalchemy import select

from driftguard.images.sources.source import key_of
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import ImageRow, SeenRow
from driftguard.monitoring.ledger.seen import seen_among


class Adoptions:
    def __init__(self, ledger: Ledger, monitor: str) -> None:
        self._ledger, self._monitor = ledger, monitor

    def adopts(self, kind: str, asked: bool) -> bool:
        """`asked`: the configuration names that kind."""
        if self.any_of([kind]):
            return True
        if not asked and self.has_taken_images():
            return False
        with self._ledger.begin() as session:
            session.add(SeenRow(monitor=self._monitor, key=key_of("adopted", kind)))
        return True

    def any_of(self, kinds: Iterable[str]) -> bool:
        with self._ledger.begin() as session:
            return bool(seen_among(session, self._monitor, (key_of("adopted", k) for k in kinds)))

    def has_taken_images(self) -> bool:
        """Any but skipped ones. Once its images have expired, only their keys are left."""
        images = select(ImageRow.id).filter_by(monitor=self._monitor).limit(1)
        keys = select(SeenRow.key).filter_by(monitor=self._monitor).limit(1)
        with self._ledger.begin() as session:
            if session.scalar(images) is None:
                return session.scalar(keys) is not None
            return session.scalar(images.filter_by(problem=None)) is not None
