"""Closing windows: each one's verdict, images, evidence and alerts commit together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import TYPE_CHECKING

from sqlalchemy import select
from sqlalchemy.orm import Session

from driftguard.images.item import Skipped
from driftguard.monitoring.alerting.incidents import IncidentChange, Incidents
from driftguard.monitoring.alerting.messages import describe_drift, describe_recovery
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import (
    ChunkRow,
    VersionRow,
    WindowRow,
    monitor_row,
    newest_windows,
    segment_row,
)
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.references.versions import Versions
from driftguard.monitoring.windows.evidence import AlertRule, Evidence
from driftguard.monitoring.windows.sequential import MAX_WINDOWS_TOGETHER, SequentialTest, Step
from driftguard.monitoring.windows.splitting import (
    Entry,
    Window,
    sample,
    split_into_windows,
    unreadable_share,
)
from driftguard.monitoring.windows.waiting import WaitingScores, put_in_window, waiting_entries

if TYPE_CHECKING:
    from driftguard.features.scores import Scores
    from driftguard.reference.reference import Reference
    from driftguard.reference.result import Result


@dataclass(frozen=True)
class Verdict:
    window: WindowRow
    result: Result
    changes: Sequence[IncidentChange]


class WindowJudge:
    def __init__(
        self, ledger: Ledger, config: Config, monitor: Monitor, now: datetime, n_segments: int
    ) -> None:
        self._ledger, self._monitor, self._now = ledger, monitor, now
        self._folder = StateFolder(config, monitor.name)
        self._versions = Versions(ledger, config, monitor, now)
        self._rule = AlertRule.for_budget(monitor.false_alert_every, max(1, n_segments))
        self._waiting = WaitingScores(ledger)

    def close_windows(self, segment: str, *, only_backfill: bool) -> Iterator[Verdict]:
        """An ordinary pass also closes the windows that an interrupted backfill left."""
        for backfill in (True,) if only_backfill else (True, False):
            for version, window in self._ready_windows(segment, backfill):
                yield self._judge(version, window, backfill)

    def _ready_windows(self, segment: str, backfill: bool) -> Iterator[tuple[VersionRow, Window]]:
        name = self._monitor.name
        with self._ledger.begin() as session:
            entries = waiting_entries(session, name, segment, backfill)
            closed_until = None if backfill else segment_row(session, name, segment).closed_until
            chunks = session.execute(select(ChunkRow.id, ChunkRow.version).filter_by(monitor=name))
            scored_by = {chunk.id: chunk.version for chunk in chunks}
        if not entries:
            return
        active = self._versions.get(segment)

        # Scores made for a version with other settings can be judged only by that version.
        judges = {active.number: active}
        scorers = {scored_by[entry.chunk] for entry in entries if entry.chunk is not None}
        for number in scorers - {active.number}:
            version = self._versions.get(segment, number)
            judges[number] = active if self._versions.score_alike(version, active) else version
        lanes: dict[int, list[Entry]] = defaultdict(list)
        for entry in entries:
            number = active.number if entry.chunk is None else scored_by[entry.chunk]
            lanes[judges[number].number].append(entry)

        for number in sorted(lanes, key=lambda number: number == active.number):
            for window in split_into_windows(lanes[number], self._monitor.window, closed_until):
                if backfill or number != active.number or self._is_complete(window):
                    yield judges[number], window

    def _is_complete(self, window: Window) -> bool:
        if isinstance(self._monitor.window, int):
            return window.full
        only_late_skips = all(e.problem and e.time < window.start for e in window.entries)
        return window.end <= self._now and not only_late_skips

    def _judge(self, version: VersionRow, window: Window, backfill: bool) -> Verdict:
        monitor = self._monitor
        reference = self._versions.load(version)
        scores = self._scores_of(window, reference)
        with self._ledger.begin() as session:
            number = monitor_row(session, monitor.name).windows_judged + 1
            state = segment_row(session, monitor.name, version.segment)
            alerting = Incidents(session, monitor, self._now).find("drift", state.name) is not None
        live = not backfill and version.number == state.version
        test = SequentialTest(reference, self._rule, monitor)
        unreadable = unreadable_share(window.entries, monitor.sample)
        if live:
            before = Evidence(state.evidence, alerting, state.faint, state.calm_windows)
            step = test.weigh(scores, before, self._earlier_windows(version), unreadable)
        else:
            step = replace(test.weigh(scores, Evidence(), (), unreadable), evidence=Evidence())

        # A crash leaves a file that no window names, and the next attempt overwrites it.
        scores.save(self._folder.scores(number))
        row = WindowRow(
            monitor=monitor.name,
            number=number,
            segment=version.segment,
            start_time=window.start,
            end_time=window.end,
            judged=self._now,
            backfill=backfill,
            reference_version=version.number,
            n_files=len(window.entries),
            consecutive=step.result.calibration == "time_order",
            result=step.result.to_dict(),
            evidence=step.evidence.level,
            alerting=step.evidence.alerting,
            drift_started=None,
        )
        with self._ledger.begin() as session:
            session.add(row)
            monitor_row(session, monitor.name).windows_judged = number
            put_in_window(session, window.entries, number)
            changes = self._advance(session, row, step) if live else []
        return Verdict(row, step.result, changes)

    def _scores_of(self, window: Window, reference: Reference) -> Scores:
        scored = sample((e for e in window.entries if e.chunk is not None), self._monitor.sample)
        scores = self._waiting.of(scored) if scored else reference.scores[:0]
        skipped = tuple(Skipped(e.name, e.problem) for e in window.entries if e.problem)
        scores = replace(scores, skipped=skipped)
        return scores if self._monitor.keep_pixels else scores.without_pixels()

    def _earlier_windows(self, version: VersionRow) -> Iterator[Scores]:
        """Newest first, back to the last incident or change of reference."""
        query = newest_windows(version.monitor, version.segment).filter_by(backfill=False)
        with self._ledger.begin() as session:
            rows = session.scalars(query.limit(MAX_WINDOWS_TOGETHER)).all()
        for row in rows:
            if row.alerting or row.reference_version != version.number:
                return
            if scores := self._folder.read_scores(row.number):
                yield scores

    def _advance(self, session: Session, window: WindowRow, step: Step) -> list[IncidentChange]:
        state, evidence = segment_row(session, window.monitor, window.segment), step.evidence
        incidents = Incidents(session, self._monitor, self._now)
        opening = evidence.alerting and not incidents.find("drift", window.segment)
        state.closed_until = max(window.end_time, state.closed_until or window.end_time)
        state.evidence, state.calm_windows = evidence.level, evidence.calm_windows
        state.faint = evidence.faint
        if not (evidence.alerting or evidence.suspect):
            state.evidence_since = None
        elif not state.evidence_since or (opening and self._is_gross(step.result)):
            state.evidence_since = window.start_time
        window.drift_started = state.evidence_since if evidence.alerting else None

        link = self._folder.report_link(window.number)
        if not evidence.alerting:
            incidents.close("drift", window.segment, describe_recovery(window, link))
        elif opening or step.result.status == "drift":
            grounds = step.together or step.result
            news = describe_drift(window, grounds, self._monitor.zone, link)
            incidents.open("drift", window.segment, news)
        return incidents.changes

    def _is_gross(self, result: Result) -> bool:
        return result.p_value <= self._rule.gross_p_value
