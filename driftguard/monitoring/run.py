"""The sequence of a pass. `driftguard run` calls its steps directly, and Prefect as tasks."""

from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime

from driftguard.monitoring.config.file import Config
from driftguard.monitoring.config.secrets import describe_error
from driftguard.monitoring.ledger.database import MonitorBusy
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
    try:
        with this_pass:
            try:
                for step in (steps.pull, steps.score, steps.compare):
                    step(this_pass)
            except Exception as error:
                this_pass.fail(error)
            for step in filter(None, (steps.alert, steps.announce, steps.publish)):
                step(this_pass)
    except MonitorBusy:
        this_pass.outcome.busy = True
    except Exception as error:  # the ledger is out of reach
        this_pass.outcome.error = describe_error(error)
    return this_pass.outcome
