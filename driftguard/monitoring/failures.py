"""Passes that fail or are killed, and the incident that several in a row open."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from datetime import datetime

from driftguard.monitoring.alerting.incidents import IncidentChange, Incidents
from driftguard.monitoring.alerting.messages import plain
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.queries import monitor_row
from driftguard.monitoring.ledger.schema import MonitorRow

FAILED_PASSES_TO_ALERT = 3  # in a row; one outage of a minute should wake nobody
_KILLED = (
    "the latest was killed before it ended. Look for a limit on its memory or its time, "
    "or a machine that restarts."
)


class Failures:
    """For the live pass that holds the monitor's lock."""

    def __init__(
        self, ledger: Ledger, monitor: Monitor, now: datetime, changes: list[IncidentChange]
    ) -> None:
        self._ledger, self._monitor, self._now, self._changes = ledger, monitor, now, changes
        self.follows_a_kill = False
        self._killed_late = self._succeeded = False

    def begin(self) -> None:
        """A killed pass cannot count itself, so each leaves a mark that only its end removes."""
        with self._editing() as (row, incidents):
            if row.pass_began:
                self.follows_a_kill, self._killed_late = True, row.pass_began == row.last_success
                _count(row, incidents, _KILLED)
            row.pass_began = self._now

    def count(self, error: str) -> None:
        with self._editing() as (row, incidents):
            _count(row, incidents, error)

    def succeed(self) -> None:
        """All has been judged. If the last pass got this far too, that proves nothing yet."""
        with self._editing() as (row, incidents):
            row.last_success = self._now
            if not self._killed_late:
                row.failed_passes = 0
                incidents.close("failure", "", "The latest pass succeeded.")
        self._succeeded = True

    def end(self) -> None:
        with self._editing() as (row, _):
            row.pass_began = None
            if self._succeeded:
                row.failed_passes = 0

    def of_segments(self, errors: dict[str, str], not_tried: Collection[str]) -> None:
        """What fails for one segment alone is no passing outage, so it is told at once."""
        with self._editing() as (_, incidents):
            for segment, error in errors.items():
                incidents.open("failure", segment, plain(f"Its images cannot be judged: {error}"))
            failing = {each.segment for each in incidents.all_open() if each.kind == "failure"}
            for segment in sorted(failing.difference([""], errors, not_tried)):
                incidents.close("failure", segment, "The latest pass met no error here.")

    @contextmanager
    def _editing(self) -> Iterator[tuple[MonitorRow, Incidents]]:
        with self._ledger.begin() as session:
            incidents = Incidents(session, self._monitor, self._now)
            yield monitor_row(session, self._monitor.name), incidents
        self._changes += incidents.changes


def _count(row: MonitorRow, incidents: Incidents, error: str) -> None:
    row.failed_passes += 1
    if row.failed_passes >= FAILED_PASSES_TO_ALERT:
        incidents.open("failure", "", plain(f"The last {row.failed_passes} passes failed: {error}"))
