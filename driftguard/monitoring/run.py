"""The sequence of a pass. `driftguard run` calls its steps directly, and Prefect as tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import UTC, datetime

from driftguard.monitoring.alerting.outage import Outage
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import describe_error
from driftguard.monitoring.ledger.lock import MonitorBusy
from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.outcome import PassOutcome

Step = Callable[[MonitorPass], object]


@dataclass(frozen=True)
class Steps:
    """How each step is carried out. An orchestrator wraps them, and has no say in their order."""

    pull: Step = MonitorPass.pull
    score: Step = MonitorPass.score
    compare: Step = MonitorPass.judge
    alert: Step = MonitorPass.deliver
    announce: Step | None = None  # to the orchestrator itself
    publish: Step = MonitorPass.publish


IN_PROCESS = Steps()


def run_monitor(
    config: Config,
    monitor: str,
    steps: Steps = IN_PROCESS,
    *,
    backfill: tuple[datetime, datetime] | None = None,
    now: datetime | None = None,
) -> PassOutcome:
    """A failure is put in the outcome, not raised, so that other monitors still get a turn."""
    this_pass = MonitorPass(config, monitor, backfill=backfill, now=now)
    outcome, has_entered = this_pass.outcome, False
    try:
        with this_pass:
            has_entered = True
            try:
                for step in (steps.pull, steps.score, steps.compare):
                    step(this_pass)
            except Exception as error:
                this_pass.fail(error)
            for step in filter(None, (steps.alert, steps.announce, steps.publish)):
                step(this_pass)
    except MonitorBusy:
        outcome.busy = True
    except Exception as error:
        outcome.error = describe_error(error)
    if not (outcome.busy or backfill or this_pass.monitor.trial):
        ledger_failed = not has_entered or getattr(this_pass, "ledger_failed", False)
        _tell_of_the_ledger(this_pass, ledger_failed, now or datetime.now(UTC))
    return outcome


def _tell_of_the_ledger(this_pass: MonitorPass, has_failed: bool, now: datetime) -> None:
    """The all-clear waits for a whole pass: a disk that is nearly full takes some writes."""
    outcome = this_pass.outcome
    if not this_pass.monitor.alerts or (outcome.error and not has_failed):
        return
    outage = Outage(this_pass.config, this_pass.monitor, now)
    if has_failed:
        told = outage.goes_on(outcome.error or "; ".join(outcome.warnings[-3:]))
    else:
        told = outage.is_over()
    outcome.n_messages += told.sent
    outcome.warnings += told.failures
