"""One pass of one monitor, in steps that an orchestrator can run and retry one by one."""

from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from typing import Self

from driftguard.monitoring.alerting.delivery import deliver
from driftguard.monitoring.alerting.incidents import Incidents
from driftguard.monitoring.alerting.messages import plain
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import describe_error
from driftguard.monitoring.fleet import monitor_status
from driftguard.monitoring.ledger.database import Ledger
from driftguard.monitoring.ledger.schema import monitor_row
from driftguard.monitoring.ledger.state_folder import StateFolder
from driftguard.monitoring.ledger.verdicts import harm_of
from driftguard.monitoring.outcome import JudgedWindow, PassOutcome
from driftguard.monitoring.publishing import Publisher
from driftguard.monitoring.references.sight import prove_sight
from driftguard.monitoring.references.versions import Versions
from driftguard.monitoring.sources.shards import ScoreShards, score_in_process
from driftguard.monitoring.sources.taking import Taking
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

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            self._ledger = ledger = stack.enter_context(Ledger(self.config.ledger))
            stack.enter_context(ledger.lock(self.monitor.name))
            self._held = stack.pop_all()
        self._now = now = self._fixed_now or datetime.now(UTC)
        self._versions = Versions(ledger, self.config, self.monitor, now)
        self._versions.changes = self.outcome.incidents
        self._taking = Taking(self._versions, now, self._backfill)
        self._publisher = Publisher(ledger, self.config, self.monitor, now)
        return self

    def __exit__(self, *_: object) -> None:
        self._held.close()

    def pull(self) -> int:
        """Find the images that have not been taken yet. Returns how many there are."""
        return self._taking.pull()

    def score(self, score_shards: ScoreShards = score_in_process) -> int:
        """Score what was pulled and take it into the ledger. Returns how many were taken."""
        self._taking.score(score_shards, self.outcome)
        return self.outcome.n_taken

    def judge(self) -> list[JudgedWindow]:
        """Commit each complete window with its alerts, then check the health of the source."""
        segments = self._taking.roster.active
        judge = WindowJudge(self._ledger, self.config, self.monitor, self._now, len(segments))
        for segment in segments:
            for verdict in judge.close_windows(segment, only_backfill=bool(self._backfill)):
                self._note(verdict)
        self.outcome.warnings += self._taking.warnings()
        if not self._backfill:
            self._taking.conclude(self.outcome)
            self._count_success()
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

    def _count_success(self) -> None:
        with self._ledger.begin() as session:
            incidents = Incidents(session, self.monitor, self._now)
            incidents.close("failure", "", "The latest pass succeeded.")
            row = monitor_row(session, self.monitor.name)
            row.last_success, row.failed_passes = self._now, 0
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
        found = prove_sight(self._versions, self._taking.roster.active, self._now)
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
