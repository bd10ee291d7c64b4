"""Closing windows: each one's verdict, images, evidence and alerts commit together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from functools import lru_cache
from typing import TYPE_CHECKING

from sqlalchemy import delete, select, update
from sqlalchemy.orm import Session

from driftguard.detection.criteria import MIN_ALPHA
from driftguard.monitoring.config import Config, Monitor
from driftguard.monitoring.evidence import AlertRule, Evidence
from driftguard.monitoring.incidents import IncidentChange, Incidents
from driftguard.monitoring.intake import waiting_entries
from driftguard.monitoring.ledger import Ledger
from driftguard.monitoring.messages import describe_drift, describe_recovery
from driftguard.monitoring.schema import (
    ChunkRow,
    ImageRow,
    VersionRow,
    WindowRow,
    monitor_row,
    segment_row,
)
from driftguard.monitoring.state_folder import StateFolder
from driftguard.monitoring.versions import Versions
from driftguard.monitoring.windows import Entry, Window, sample, split_into_windows

if TYPE_CHECKING:
    from driftguard.detection.reference import Reference
    from driftguard.detection.result import Result
    from driftguard.detection.scores import Scores

# Once an alert stands, a window need not prove it alone, and is explained at one of these levels.
_LOOSER_ALPHAS = (0.01, 0.1)
_IDS_A_QUERY = 900


@dataclass(frozen=True)
class Verdict:
    window: WindowRow
    result: Result
    changes: Sequence[IncidentChange]


def check_window(
    reference: Reference, scores: Scores, alpha: float, min_effect: float, consecutive: bool
) -> Result:
    return reference.check(scores, alpha=alpha, min_effect=min_effect, consecutive=consecutive)


class Judge:
    def __init__(
        self, ledger: Ledger, config: Config, monitor: Monitor, now: datetime, n_segments: int
    ) -> None:
        self._ledger, self._monitor, self._now = ledger, monitor, now
        self._folder = StateFolder(config, monitor.name)
        self._versions = Versions(ledger, config, monitor, now)
        self._rule = AlertRule.for_budget(monitor.false_alert_every, max(1, n_segments))
        self._chunk = lru_cache(maxsize=8)(self._read_chunk)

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
        for number in {scored_by[entry.chunk] for entry in entries if entry.chunk is not None}:
            version = self._versions.get(segment, number)
            judges[number] = active if version.fingerprint == active.fingerprint else version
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
        before = Evidence(state.evidence, alerting, state.calm_windows) if live else Evidence()
        result, after = self._weigh(reference, scores, before)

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
            consecutive=monitor.consecutive,
            result=result.to_dict(),
            evidence=after.total if live else 0.0,
            alerting=live and after.alerting,
            drift_started=None,
        )
        with self._ledger.begin() as session:
            session.add(row)
            monitor_row(session, monitor.name).windows_judged = number
            self._assign(session, window.entries, number)
            changes = self._advance(session, row, after) if live else []
        return Verdict(row, result, changes)

    def _weigh(
        self, reference: Reference, scores: Scores, before: Evidence
    ) -> tuple[Result, Evidence]:
        monitor = self._monitor

        def check(alpha: float) -> Result:
            return check_window(reference, scores, alpha, monitor.min_effect, monitor.consecutive)

        strict = max(self._rule.gross_p_value, MIN_ALPHA)
        result = check(_LOOSER_ALPHAS[0] if before.alerting else strict)
        if result.status == "insufficient_data" and result.alpha < _LOOSER_ALPHAS[0]:
            result = check(_LOOSER_ALPHAS[0])  # too few images to alert alone, yet still evidence
        if result.status == "insufficient_data":
            return result, before
        after = self._rule.update(before, result.p_value, result.effect > monitor.min_effect)
        if after.alerting and not after.calm_windows:
            for alpha in _LOOSER_ALPHAS:  # only a verdict of drift names causes
                if result.status == "ok" and alpha > result.alpha:
                    result = check(alpha)
        return result, after

    def _scores_of(self, window: Window, reference: Reference) -> Scores:
        from driftguard.detection.result import Skipped
        from driftguard.detection.scores import Scores

        scored = sample((e for e in window.entries if e.chunk is not None), self._monitor.sample)
        rows: dict[int | None, list[tuple[int, int]]] = defaultdict(list)
        for position, entry in enumerate(scored):
            assert entry.chunk_row is not None
            rows[entry.chunk].append((position, entry.chunk_row))
        parts = [self._chunk(chunk)[[row for _, row in pairs]] for chunk, pairs in rows.items()]
        positions = [position for pairs in rows.values() for position, _ in pairs]
        in_order = sorted(range(len(scored)), key=positions.__getitem__)
        scores = Scores.concat(parts or [reference.scores[:0]])[in_order]
        skipped = tuple(Skipped(e.name, e.problem) for e in window.entries if e.problem)
        scores = replace(scores, skipped=skipped)
        return scores if self._monitor.keep_pixels else scores.without_pixels()

    def _read_chunk(self, chunk: int) -> Scores:
        from driftguard.detection.scores import Scores

        with self._ledger.begin() as session:
            return Scores.from_bytes(session.get_one(ChunkRow, chunk).parquet)

    def _assign(self, session: Session, entries: Sequence[Entry], number: int) -> None:
        connection = session.connection()
        for start in range(0, len(entries), _IDS_A_QUERY):
            ids = [entry.id for entry in entries[start : start + _IDS_A_QUERY]]
            waiting = update(ImageRow).where(ImageRow.id.in_(ids), ImageRow.window_number.is_(None))
            assigned = connection.execute(waiting.values(window_number=number, chunk=None))
            if assigned.rowcount < len(ids):
                raise RuntimeError("Another run has put some of these images in a window.")
        for chunk in {entry.chunk for entry in entries if entry.chunk is not None}:
            if not session.scalar(select(ImageRow.id).filter_by(chunk=chunk).limit(1)):
                connection.execute(delete(ChunkRow).filter_by(id=chunk))

    def _advance(
        self, session: Session, window: WindowRow, evidence: Evidence
    ) -> list[IncidentChange]:
        state = segment_row(session, window.monitor, window.segment)
        state.closed_until = max(window.end_time, state.closed_until or window.end_time)
        state.evidence, state.calm_windows = evidence.total, evidence.calm_windows
        suspect = evidence.alerting or evidence.total > 0
        state.evidence_since = (state.evidence_since or window.start_time) if suspect else None
        window.drift_started = state.evidence_since if evidence.alerting else None

        incidents = Incidents(session, self._monitor, self._now)
        link = self._folder.report_link(window.number)
        if not evidence.alerting:
            incidents.close("drift", window.segment, describe_recovery(window, link))
        elif window.result["status"] == "drift" or not incidents.find("drift", window.segment):
            incidents.open(
                "drift", window.segment, describe_drift(window, self._monitor.zone, link)
            )
        return incidents.changes
