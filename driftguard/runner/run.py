"""Whole passes, in this process."""

from datetime import datetime

from driftguard.monitoring.config import Config
from driftguard.monitoring.ledger import MonitorBusy
from driftguard.monitoring.secrets import describe_error
from driftguard.runner.monitor_pass import MonitorPass
from driftguard.runner.outcome import PassOutcome
from driftguard.runner.shards import ScoreShards, score_in_process


def run_monitor(
    config: Config,
    monitor: str,
    *,
    score_shards: ScoreShards = score_in_process,
    backfill: tuple[datetime, datetime] | None = None,
    now: datetime | None = None,
) -> PassOutcome:
    """A failure is put in the outcome, not raised, so that other monitors still get a turn."""
    steps = MonitorPass(config, monitor, backfill=backfill, now=now)
    try:
        with steps:
            try:
                steps.pull()
                steps.score(score_shards)
                steps.judge()
            except Exception as error:
                steps.fail(error)
            steps.deliver()
            steps.publish()
    except MonitorBusy:
        steps.outcome.busy = True
    except Exception as error:  # the ledger is out of reach
        steps.outcome.error = describe_error(error)
    return steps.outcome
