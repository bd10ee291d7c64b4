"""Reports, dashboard snapshots and metrics, all made from the ledger and safe to make again."""

from dataclasses import replace
from datetime import datetime
from functools import cached_property

from sqlalchemy import select

from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.incident_windows import incident_of
from driftguard.monitoring.ledger.retention import (
    delete_old_incidents,
    delete_old_windows,
    earliest_end,
)
from driftguard.monitoring.ledger.schema import (
    WindowRow,
    newest_windows,
)
from driftguard.monitoring.ledger.state_folder import StateFolder, exists
from driftguard.monitoring.ledger.unreadable import latecomers
from driftguard.monitoring.ledger.verdicts import stored_verdict
from driftguard.monitoring.links import console_link, incident_path, segment_shortcut
from driftguard.monitoring.pictures import write_pictures
from driftguard.monitoring.references.versions import Versions
from driftguard.monitoring.summaries import context_of, metrics_state, segment_summary, summary_of
from driftguard.monitoring.windows.grounds import cause_shown
from driftguard.reference.criteria import Criteria
from driftguard.reference.result import Result
from driftguard.rendering.context import MonitorContext, SegmentSummary
from driftguard.reporting.dashboard import prune_windows, publish_window
from driftguard.reporting.links import Links
from driftguard.reporting.prometheus import write_metrics
from driftguard.storage.files import write_atomically

HISTORY_WINDOWS = 100


class Publisher:
    def __init__(self, ledger: Ledger, config: Config, monitor: Monitor, now: datetime) -> None:
        self._ledger, self._config, self._monitor, self._now = ledger, config, monitor, now
        self._folder = StateFolder(config, monitor.name)
        self._versions = Versions(ledger, config, monitor, now)
        self._results: dict[int, Result] = {}

    def remember(self, window: WindowRow, result: Result) -> Result:
        """Keep a fresh result, so that it need not be worked out again from the stored scores."""
        if not self._monitor.keep_pixels:  # the reference may hold pixels all the same
            result = replace(result, examples=result.examples.without_pixels())
        self._results[window.number] = result
        return result

    def write_reports(self) -> None:
        for window in self._unpublished():
            location = self._folder.report(window.number)
            fresh = window.judged == self._now  # a file of that name is from a deleted ledger
            if (fresh or not exists(location)) and (result := self._result(window)):
                from driftguard.rendering.report import render_report

                write_pictures(self._folder, window.number, result.examples)
                write_atomically(location, render_report(result, self._context(window)).encode())

    def update_dashboard(self) -> None:
        for window in self._unpublished():
            if result := self._result(window):
                context, links = self._context(window), self._links(window)
                publish_window(self._config.workspace, result, context, links)
            if not result or exists(self._folder.report(window.number)):
                with self._ledger.begin() as session:
                    session.get_one(WindowRow, (window.monitor, window.number)).published = True

    def apply_retention(self) -> None:
        name, retention = self._monitor.name, self._monitor.retention
        if retention is None:
            return
        cutoff = self._now - retention
        delete_old_incidents(self._ledger, name, cutoff)
        if delete_old_windows(self._ledger, self._folder, cutoff):
            prune_windows(self._config.workspace, name, earliest_end(self._ledger, name) or cutoff)

    def write_metrics(self) -> None:
        with self._ledger.begin() as session:
            states = [metrics_state(session, name) for name in self._config.monitors]
        write_metrics(self._config.metrics, states)

    @cached_property
    def _segments(self) -> list[SegmentSummary]:
        with self._ledger.reading() as session:
            states = monitor_status(session, self._monitor, self._now).segments
            return [segment_summary(state) for state in states]

    def _links(self, window: WindowRow) -> Links:
        with self._ledger.reading() as session:
            incident = incident_of(session, window)
        return Links(
            report=self._folder.report_link(window.number),
            incident=console_link(self._config, incident_path(incident.id)) if incident else None,
            segment=console_link(self._config, segment_shortcut(window.monitor, window.segment)),
            fleet=console_link(self._config),
        )

    def _unpublished(self) -> list[WindowRow]:
        query = select(WindowRow).filter_by(monitor=self._monitor.name, published=False)
        with self._ledger.begin() as session:
            return list(session.scalars(query.order_by(WindowRow.number)))

    def _result(self, window: WindowRow) -> Result | None:
        if window.number not in self._results:
            if (scores := self._folder.read_scores(window.number)) is None:
                return None
            version = self._versions.get(window.segment, window.reference_version)
            stored = stored_verdict(window)
            criteria = Criteria(
                stored["alpha"], stored["min_effect"], consecutive=window.consecutive, tolerant=True
            )
            # Only for its pictures: the verdict also drew on the windows before it.
            reference = self._versions.load(version)
            result = reference.judge.check(scores, criteria, unreadable_share=0).restated(stored)
            if window.alerting or result.severity != "none":
                from driftguard.reference.originals import Originals

                originals, cause = Originals(self._monitor.source), cause_shown(window)
                result = reference.pairing.illustrated(result, scores, originals, cause)[0]
            self.remember(window, result)
        return self._results[window.number]

    def _context(self, window: WindowRow) -> MonitorContext:
        with self._ledger.begin() as session:
            earlier = newest_windows(window.monitor, window.segment).where(
                WindowRow.number <= window.number, WindowRow.backfill == window.backfill
            )
            history = session.scalars(earlier.limit(HISTORY_WINDOWS)).all()
            late = latecomers(session, window) if window.result["skipped"] else {}
        return replace(
            context_of(window),
            history=[summary_of(row) for row in reversed(history)],
            segments=self._segments,
            surveyed=self._now,
            latecomers=late,
            zone=self._monitor.zone,
        )
