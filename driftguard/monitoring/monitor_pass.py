"""One pass of one monitor, in steps that an orchestrator can run and retry one by one."""

from collections.abc import Callable, Iterable
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Self

from sqlalchemy import func, select

from driftguard.monitoring.alerting import health
from driftguard.monitoring.alerting.delivery import deliver
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.alerting.messages import plain
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import describe_error
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import ImageRow, monitor_row, segment_row
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.ledger.verdicts import harm_of
from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
from driftguard.monitoring.publishing import Publisher
from driftguard.monitoring.references.sight import prove_sight
from driftguard.monitoring.references.versions import Roster, Versions
from driftguard.monitoring.sources.arrivals import Arrival, Feed, Readable
from driftguard.monitoring.sources.bookmarks import LedgerBookmarks
from driftguard.monitoring.sources.intake import Intake
from driftguard.monitoring.sources.shards import ScoreShards, Shard, in_rounds, score_in_process
from driftguard.monitoring.windows.judging import Judged, WindowJudge
from driftguard.storage.names import public_name

FAILED_PASSES_TO_ALERT = 3  # in a row; one outage of a minute should wake nobody


class MonitorPass:
    """Use as `run_monitor` does. Entering raises MonitorBusy if another run holds the monitor.

    `pull`, `score` and `judge` go in that order, raise on failure, and can be called again.
    If one has failed for good, give the error to `fail`. Either way, finish with `deliver` and
    `publish`, which raise nothing: they add to `outcome.warnings`, and later passes catch up.
    With `backfill`, only the images of that span are taken, and nobody is paged.
    """

    def __init__(
        self,
        config: Config,
        monitor: str,
        *,
        backfill: tuple[datetime, datetime] | None = None,
        now: datetime | None = None,
    ) -> None:
        self.config, self.monitor = config, config.monitor(monitor)
        self.outcome = PassOutcome(monitor)
        self._backfill, self._fixed_now = backfill, now
        self._new: list[Arrival] = []
        self._strays: list[Arrival] = []
        self._roster = Roster()
        self._full_scan = False

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._ledger = ledger = stack.enter_context(Ledger(self.config.ledger))
            stack.enter_context(ledger.lock(self.monitor.name))
            self._held = stack.pop_all()
        self._now = now = self._fixed_now or datetime.now(UTC)
        self._feed = Feed(self.monitor, now)
        self._intake = Intake(ledger, self.monitor, now, backfill=self._backfill is not None)
        self._versions = Versions(ledger, self.config, self.monitor, now)
        self._versions.changes = self.outcome.incidents
        self._publisher = Publisher(ledger, self.config, self.monitor, now)
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def pull(self) -> int:
        """Find the images that have not been taken yet. Returns how many there are."""
        start, end = self._backfill or (self.monitor.start, None)
        horizon = None if self._backfill else self._horizon()
        self._full_scan = horizon is None
        since = max(filter(None, (start, horizon)), default=None)
        self._bookmarks = LedgerBookmarks(
            self._ledger, self.monitor, since, backfill=bool(self._backfill)
        )
        listed = self._feed.arrivals(since, end, self._bookmarks)

        def within(arrival: Arrival, end: datetime | None) -> bool:
            return not (start and arrival.time < start) and not (end and arrival.time >= end)

        # An image is taken before its file is written, so EXIF can only make its time earlier.
        new = self._intake.unseen(
            a for a in listed if within(a, None if self._feed.awaits_exif(a) else end)
        )
        new = [arrival for arrival in self._feed.timed_by_exif(new) if within(arrival, end)]
        new.sort(key=lambda arrival: arrival.time)
        self._roster = self._versions.sync({arrival.segment for arrival in new})
        self._new = [arrival for arrival in new if arrival.segment in self._roster.active]
        self._strays = [arrival for arrival in new if arrival.segment not in self._roster.active]
        return len(self._new)

    def score(self, score_shards: ScoreShards = score_in_process) -> int:
        """Score what was pulled and take it into the ledger. Returns how many were taken."""
        intake = self._intake
        to_score, left_out = intake.divide_by_sample(intake.unseen(self._new))
        changed = self._take(self._feed.open(to_score), score_shards)
        reopened = filter(None, map(self._feed.reopen, changed))
        self._take((image for image in reopened if intake.unseen([image.arrival])), score_shards)
        intake.take_unscored(left_out)
        self.outcome.n_taken, self.outcome.n_skipped = intake.tally.taken, intake.tally.skipped
        self.outcome.n_unsettled = len(intake.tally.unsettled)
        self.outcome.n_dropped = self._bookmarks.dropped.total()
        return intake.tally.taken

    def judge(self) -> list[JudgedWindow]:
        """Commit each complete window with its alerts, then check the health of the source."""
        segments = self._roster.active
        judge = WindowJudge(self._ledger, self.config, self.monitor, self._now, len(segments))
        for segment in segments:
            for verdict in judge.close_windows(segment, only_backfill=bool(self._backfill)):
                self._note(verdict)
        self.outcome.warnings += self._bookmarks.problems
        for reason, count in self._intake.tally.other_settings.items():
            self.outcome.warnings.append(f"{count} images were skipped for being {reason}")
        if self._strays:
            unknown = sorted({arrival.segment or "(none)" for arrival in self._strays})
            self.outcome.warnings.append(
                f"{len(self._strays)} images wait for a reference; "
                f"unknown segments: {', '.join(unknown[:20])}"
            )
        if not self._backfill:
            self._conclude()
        return self.outcome.windows

    def fail(self, error: BaseException) -> None:
        self.outcome.error = describe_error(error)
        if not self._backfill:
            self._attempt("recording the failure", self._count_failure)

    def deliver(self) -> int:
        """Write the reports and send the alerts that are due. Returns the number of messages."""
        # Reports come first so that the links work; dashboards, which can hang, come after.
        self._attempt("writing reports", self._publisher.write_reports)
        if not self._backfill:
            self._attempt("trying the references' sight", self._prove_sight)
            self._attempt("queueing reminders", self._remind)
            self._attempt("sending alerts", self._send)
        return self.outcome.n_messages

    def survey(self) -> None:
        """Put the state of every segment in the outcome, whether or not this pass judged it."""
        self._attempt("reading the segments' states", self._read_states)

    def publish(self) -> None:
        """Bring the dashboard and the metrics up to date, and delete what has expired."""
        self._attempt("writing metrics", self._publisher.write_metrics)
        self._attempt("updating the dashboard", self._publisher.update_dashboard)
        self._attempt("deleting old windows", self._publisher.apply_retention)

    def _horizon(self) -> datetime | None:
        """Date folders that ended before this need no listing; None calls for a full scan."""
        monitor = self.monitor
        with self._ledger.begin() as session:
            row = monitor_row(session, monitor.name)
        if not (self._feed.dated and row.last_success and row.last_full_scan):
            return None
        if monitor.full_scan and self._now - row.last_full_scan >= monitor.full_scan:
            return None
        return min(row.last_success, self._now) - monitor.lateness

    def _take(self, images: Iterable[Readable], score_shards: ScoreShards) -> list[Arrival]:
        changed = []
        for parts in in_rounds(images):
            versions = [self._roster.active[part[0].arrival.segment] for part in parts]
            shards = [
                Shard(
                    self._versions.location(version),
                    self.monitor.device,
                    tuple(image.item for image in part),
                )
                for part, version in zip(parts, versions, strict=True)
            ]
            for part, version, scores in zip(parts, versions, score_shards(shards), strict=True):
                arrivals = [image.arrival for image in part]
                changed += self._intake.take(arrivals, scores, version.number)
        return changed

    def _note(self, verdict: Judged) -> None:
        window, folder = verdict.window, StateFolder(self.config, self.monitor.name)
        self.outcome.incidents += verdict.changes
        if window.backfill:
            self.outcome.would_have += [(window.number, news) for news in verdict.step.news]
        self.outcome.windows.append(
            JudgedWindow(
                monitor=window.monitor,
                segment=window.segment or None,
                number=window.number,
                start=window.start_time,
                end=window.end_time,
                reference_version=window.reference_version,
                alerting=window.alerting,
                result=self._publisher.remember(window, verdict.step.result),
                report=public_name(folder.report(window.number)),
                report_link=folder.report_link(window.number),
                harm=harm_of(window),
                grounds=verdict.step.grounds,
                muted=any(
                    change.muted and change.kind == "drift" and change.event != "closed"
                    for change in verdict.changes
                ),
            )
        )

    def _conclude(self) -> None:
        monitor, now, roster = self.monitor, self._now, self._roster
        unsettled = self._intake.tally.unsettled.values()
        untaken = self._strays + self._intake.unseen(a for a in self._new if a.listed.part)
        arrived = len(self._new) + len(self._strays)
        with self._ledger.begin() as session:
            incidents = Incidents(session, monitor, now)
            for name, version in roster.active.items():
                segment = segment_row(session, monitor.name, name)
                health.check_silence(incidents, monitor, segment, version.created, now)
                since = min((time for where, time in unsettled if where == name), default=None)
                health.check_unreadable_share(session, incidents, segment, since)
                health.check_verdicts(session, incidents, segment)
            health.check_unknown_segments(incidents, monitor, roster, self._strays, self._full_scan)
            health.check_drops(incidents, self._bookmarks.dropped, arrived)
            self._bookmarks.save(session, untaken)
            health.close_unwatched(session, incidents, {*roster.active, *roster.unusable})
            incidents.close("failure", "", "The latest pass succeeded.")
            row = monitor_row(session, monitor.name)
            row.last_success, row.failed_passes = now, 0
            if self._full_scan:
                row.last_full_scan = now
                self._intake.forget_vanished(session)
            waiting = select(func.count(ImageRow.id)).filter_by(
                monitor=monitor.name, window_number=None, problem=None
            )
            self.outcome.n_waiting = session.scalar(waiting) or 0
        self.outcome.incidents += incidents.changes

    def _count_failure(self) -> None:
        with self._ledger.begin() as session:
            incidents = Incidents(session, self.monitor, self._now)
            row = monitor_row(session, self.monitor.name)
            row.failed_passes += 1
            if row.failed_passes >= FAILED_PASSES_TO_ALERT:
                news = f"The last {row.failed_passes} passes failed: {self.outcome.error}"
                incidents.open("failure", "", plain(news))
        self.outcome.incidents += incidents.changes

    def _prove_sight(self) -> None:
        found = prove_sight(self._versions, self._roster.active, self._now)
        self.outcome.warnings += found

    def _remind(self) -> None:
        with self._ledger.begin() as session:
            Incidents(session, self.monitor, self._now).remind()

    def _read_states(self) -> None:
        with self._ledger.reading() as session:
            self.outcome.segments = [*monitor_status(session, self.monitor, self._now).segments]

    def _send(self) -> None:
        deliveries = deliver(self._ledger, self.config, self.monitor, self._now)
        self.outcome.n_messages += deliveries.sent
        self.outcome.warnings += deliveries.failures

    def _attempt(self, what: str, step: Callable[[], None]) -> None:
        try:
            step()
        except Exception as error:
            self.outcome.warnings.append(f"{what} failed: {describe_error(error)}")
