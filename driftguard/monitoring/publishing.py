"""Reports, dashboard snapshots and metrics, all made from the ledger and safe to make again."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from functools import cache

from sqlalchemy import ColumnElement, select

from driftguard.monitoring.config.file import Config, Monitor
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.incident_windows import incident_of
from driftguard.monitoring.ledger.lost_reports import lost_reports
from driftguard.monitoring.ledger.queries import newest_windows
from driftguard.monitoring.ledger.retention import (
    delete_old_incidents,
    delete_old_windows,
    earliest_end,
)
from driftguard.monitoring.ledger.schema import AlertRow, IncidentRow, WindowRow
from driftguard.monitoring.ledger.state_folder import StateFolder, exists
from driftguard.monitoring.ledger.unreadable import latecomers
from driftguard.monitoring.ledger.verdicts import stored_verdict
from driftguard.monitoring.links import console_link, incident_path, segment_shortcut
from driftguard.monitoring.pictures import write_pictures
from driftguard.monitoring.references.copies import LostVersion
from driftguard.monitoring.references.versions import Versions
from driftguard.monitoring.summaries import context_of, metrics_state, segment_summary, summary_of
from driftguard.monitoring.windows.grounds import cause_shown
from driftguard.reference.criteria import Criteria
from driftguard.reference.result import Result
from driftguard.rendering.context import MonitorContext, SegmentSummary
from driftguard.reporting.dashboard import Dashboard, prune_windows, publish_window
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
        self._written: set[int] = set()

    def remember(self, window: WindowRow, result: Result) -> Result:
        """Keep a fresh result, so that it need not be worked out again from the stored scores."""
        if not self._monitor.keep_pixels:  # the reference may hold pixels all the same
            result = replace(result, examples=result.examples.without_pixels())
        self._results[window.number] = result
        return result

    def write_reports(self) -> None:
        self._write_reports(self._unpublished())

    def write_reports_of_alerts(self) -> None:
        """Those that the alerts which wait link to. May run while another thread judges."""
        told = select(AlertRow.window_number).filter_by(delivered=None).join(IncidentRow)
        linked = WindowRow.number.in_(told.where(IncidentRow.monitor == self._monitor.name))
        self._write_reports(self._unpublished(linked))

    def replace_lost_reports(self) -> None:
        with self._ledger.reading() as session:
            lost = lost_reports(session, self._folder)
        self._write_reports(lost)

    def update_dashboard(self) -> None:
        dashboard = Dashboard(self._config.workspace, self._monitor.name)
        for window in self._unpublished():
            if result := self._result(window):
                context = replace(context_of(window), zone=self._monitor.zone)
                publish_window(dashboard, result, context, self._links(window))
            if not result or exists(self._folder.report(window.number)):
                with self._ledger.begin() as session:
                    session.get_one(WindowRow, (window.monitor, window.number)).published = True

    def delete_old(self, believed_time: datetime) -> None:
        name, retention = self._monitor.name, self._monitor.retention
        if retention is None:
            return
        cutoff = believed_time - retention
        delete_old_incidents(self._ledger, name, cutoff)
        if delete_old_windows(self._ledger, self._folder, cutoff, self._now):
            prune_windows(self._config.workspace, name, earliest_end(self._ledger, name) or cutoff)

    def write_metrics(self) -> None:
        with self._ledger.begin() as session:
            states = [metrics_state(session, name) for name in self._config.monitors]
        write_metrics(self._config.metrics, states)

    def _write_reports(self, windows: Sequence[WindowRow]) -> None:
        """One that cannot be written holds up no other, and its error is raised at the end."""
        segments, errors = cache(self._survey), []
        for window in windows:
            location = self._folder.report(window.number)
            fresh = window.judged == self._now  # a file of that name is from a deleted ledger
            if window.number in self._written or (not fresh and exists(location)):
                continue
            try:
                if result := self._result(window):
                    self._write_report(window, result, segments())
            except OSError:
                raise
            except Exception as error:
                errors.append(error)
        if errors:
            raise errors[0]

    def _write_report(
        self, window: WindowRow, result: Result, segments: Sequence[SegmentSummary]
    ) -> None:
        from driftguard.rendering.report import render_report

        page = render_report(result, self._context(window, segments))
        write_pictures(self._folder, window.number, result.examples)
        write_atomically(self._folder.report(window.number), page.encode())
        self._written.add(window.number)

    def _survey(self) -> list[SegmentSummary]:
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

    def _unpublished(self, *meeting: ColumnElement[bool]) -> list[WindowRow]:
        query = select(WindowRow).filter_by(monitor=self._monitor.name, published=False)
        with self._ledger.begin() as session:
            return list(session.scalars(query.where(*meeting).order_by(WindowRow.number)))

    def _result(self, window: WindowRow) -> Result | None:
        if window.number not in self._results:
            if (scores := self._folder.read_scores(window.number)) is None:
                return None
            try:
                reference = self._versions.load(
                    self._versions.get(window.segment, window.reference_version)
                )
            except LostVersion:
                return None
            stored = stored_verdict(window)
            criteria = Criteria(
                stored["alpha"], stored["min_effect"], consecutive=window.consecutive, tolerant=True
            )
            # Only for its pictures: the verdict also drew on the windows before it.
            result = reference.judge.check(scores, criteria, unreadable_share=0).restated(stored)
            if window.alerting or result.severity != "none":
                from driftguard.reference.originals import Originals

                originals, cause = Originals(self._monitor.source), cause_shown(window)
                result = reference.pairing.illustrated(result, scores, originals, cause)[0]
            self.remember(window, result)
        return self._results[window.number]

    def _context(self, window: WindowRow, segments: Sequence[SegmentSummary]) -> MonitorContext:
        with self._ledger.reading() as session:
            earlier = newest_windows(window.monitor, window.segment).where(
                WindowRow.number <= window.number, WindowRow.backfill == window.backfill
            )
            history = session.scalars(earlier.limit(HISTORY_WINDOWS)).all()
            late = latecomers(session, window) if window.result["skipped"] else {}
        return replace(
            context_of(window),
            history=[summary_of(row) for row in reversed(history)],
            segments=segments,
            surveyed=self._now,
            latecomers=late,
            zone=self._monitor.zone,
        )
