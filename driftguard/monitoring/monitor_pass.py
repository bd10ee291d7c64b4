"""One pass of one monitor, in steps that an orchestrator can run and retry one by one."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import partial
from typing import Self

from sqlalchemy.exc import DBAPIError
from threadpoolctl import threadpool_limits

from driftguard.monitoring.alerting.delivery import deliver
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import describe_error
from driftguard.monitoring.early_pages import EarlyPages
from driftguard.monitoring.failures import Failures
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.clock import believed_time
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.ledger.verdicts import harm_of
from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
from driftguard.monitoring.publishing import Publisher
from driftguard.monitoring.references.sight import prove_sight
from driftguard.monitoring.references.versions import Versions
from driftguard.monitoring.sources.shards import ScoreShards, in_isolation, score_in_process
from driftguard.monitoring.sources.taking import Taking
from driftguard.monitoring.windows.judging import Judged, WindowJudge
from driftguard.storage.names import public_name

_OF_ALL_SEGMENTS = (DBAPIError, OSError)  # the ledger or the state folder is out of order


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
        self.ledger_failed = False  # it took no write, so it may hold no word of this pass's error
        self._backfill, self._fixed_now = backfill, now
        self._failed_channels: set[str] = set()
        self._early_pages = EarlyPages(self._send_with_reports)

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._ledger = ledger = stack.enter_context(Ledger(self.config.ledger))
            stack.enter_context(ledger.lock(self.monitor.name))
            # The matrices are small, and BLAS's threads would spin on the cores that score.
            stack.enter_context(threadpool_limits(1, "blas"))
            self._now = now = self._fixed_now or datetime.now(UTC)
            with ledger.begin() as session:
                self._believed_time = believed_time(session, self.monitor.name, now)
            self._versions = Versions(ledger, self.config, self.monitor, now)
            self._versions.changes = self.outcome.incidents
            self._taking = Taking(self._versions, now, self._backfill)
            self._publisher = Publisher(ledger, self.config, self.monitor, now)
            self._failures = Failures(ledger, self.monitor, now, self.outcome.incidents)
            if not self._backfill:
                self._failures.begin()
            if self._failures.follows_a_kill:  # this pass may get no further than that one did
                self._send_with_reports()
            self._held = stack.pop_all()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        with self._held:
            self._early_pages.stop()
            interrupted = error is not None and not isinstance(error, Exception)
            if not (self._backfill or interrupted):
                self._write("recording the end of the pass", self._failures.end)

    def pull(self) -> int:
        """Find the images that have not been taken yet. Returns how many there are."""
        return self._taking.pull()

    def score(self, score_shards: ScoreShards = score_in_process) -> int:
        """Score what was pulled and take it into the ledger. Returns how many were taken."""
        if self._failures.follows_a_kill:  # perhaps by an image that crashes its decoder
            score_shards = partial(in_isolation, score_shards)
        self._taking.score(score_shards, self.outcome)
        return self.outcome.n_taken

    def judge(self) -> list[JudgedWindow]:
        """Commit each complete window with its alerts, then check the health of the source."""
        segments = self._taking.roster.active
        judge = WindowJudge(self._ledger, self.config, self.monitor, self._now, len(segments))
        errors = dict(self._taking.errors)
        for segment, active in segments.items():
            try:
                for verdict in judge.close_windows(active, only_backfill=bool(self._backfill)):
                    self._note(verdict)
            except Exception as error:
                alone = len(segments) == 1 or not segment
                if alone or self._backfill or isinstance(error, _OF_ALL_SEGMENTS):
                    raise
                errors[segment] = describe_error(error)
        self.outcome.warnings += [f"{name} cannot be judged: {why}" for name, why in errors.items()]
        self.outcome.warnings += self._taking.warnings()
        if not self._backfill:
            self._failures.of_segments(errors, not_tried=self._taking.roster.unusable)
            self._taking.conclude(self.outcome)
            self._failures.succeed()
        return self.outcome.windows

    def fail(self, error: BaseException) -> None:
        self.outcome.error = describe_error(error)
        if not self._backfill:
            self._write("recording the failure", partial(self._failures.count, self.outcome.error))

    def deliver(self) -> int:
        """Send the alerts that are due and write the reports. Returns the number of messages."""
        self._early_pages.stop()
        if not self._backfill:
            self._write("queueing reminders", self._remind)
            self._send_with_reports()
        self._attempt("writing reports", self._publisher.write_reports)
        if not self._backfill:
            self._attempt("trying the references' sight", self._prove_sight)
        return self.outcome.n_messages

    def survey(self) -> None:
        """Put the state of every segment in the outcome, whether or not this pass judged it."""
        self._attempt("reading the segments' states", self._read_states)

    def publish(self) -> None:
        """Bring the dashboard and the metrics up to date, and delete what has expired."""
        publisher = self._publisher
        self._attempt("writing metrics", publisher.write_metrics)
        self._attempt("updating the dashboard", publisher.update_dashboard)
        self._attempt("deleting old windows", partial(publisher.delete_old, self._believed_time))
        self._attempt("making lost reports again", publisher.replace_lost_reports)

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
        if any(c.severity == "page" and c.event != "closed" for c in verdict.changes):
            self._early_pages.page_waits()

    def _prove_sight(self) -> None:
        self.outcome.warnings += prove_sight(self._versions, self._taking.roster.active, self._now)
        self._send()

    def _remind(self) -> None:
        with self._ledger.begin() as session:
            Incidents(session, self.monitor, self._now).remind()

    def _read_states(self) -> None:
        with self._ledger.reading() as session:
            self.outcome.segments = [*monitor_status(session, self.monitor, self._now).segments]

    def _send_with_reports(self) -> None:
        """Those that the alerts link to come first. Dashboards, which can hang, come after."""
        self._attempt("writing reports", self._publisher.write_reports_of_alerts)
        self._write("sending alerts", self._send)

    def _send(self) -> None:
        sent = deliver(self._ledger, self.config, self.monitor, self._now, self._failed_channels)
        self.outcome.n_messages += sent.sent
        self.outcome.warnings += sent.failures

    def _write(self, what: str, step: Callable[[], None]) -> None:
        self.ledger_failed |= isinstance(self._attempt(what, step), DBAPIError)

    def _attempt(self, what: str, step: Callable[[], None]) -> Exception | None:
        try:
            step()
        except Exception as error:
            if (warning := f"{what} failed: {describe_error(error)}") not in self.outcome.warnings:
                self.outcome.warnings.append(warning)
            return error
        return None
