"""What a pass did."""

from __future__ import annotations

from dataclasses import dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING

from driftguard.monitoring.alerting.incidents import IncidentChange

if TYPE_CHECKING:
    from driftguard.monitoring.fleet import SegmentState
    from driftguard.monitoring.windows.watch import News
    from driftguard.reference.result import Result
    from driftguard.rendering.context import HarmEpisode


@dataclass(frozen=True)
class JudgedWindow:
    monitor: str
    segment: str | None
    number: int
    start: datetime
    end: datetime
    reference_version: int
    alerting: bool
    result: Result
    report: str  # a path or URL, without credentials
    report_link: str  # as alerts give it
    harm: HarmEpisode | None  # that is open after it; never in a backfill
    grounds: Result  # of what was said: the result, or that of the latest windows together
    muted: bool  # whether trial mode or a snooze held back the news that it brought


@dataclass
class PassOutcome:
    monitor: str
    busy: bool = False  # another run holds this monitor, so nothing was done
    error: str | None = None  # why the pass failed; free of secrets, as the warnings are
    warnings: list[str] = field(default_factory=list)  # none of which fails the pass
    n_taken: int = 0
    n_skipped: int = 0
    n_dropped: int = 0  # logged, but missing from the spool
    n_unsettled: int = 0  # unreadable so far, and tried again
    n_copies: int = 0  # of files that were taken before, so not counted
    n_waiting: int = 0  # for their window to close
    n_messages: int = 0
    windows: list[JudgedWindow] = field(default_factory=list)
    incidents: list[IncidentChange] = field(default_factory=list)
    segments: list[SegmentState] = field(default_factory=list)  # worst first, once surveyed
    # What a live monitor would have said of a backfill's windows, by their numbers.
    would_have: list[tuple[int, News]] = field(default_factory=list)
