"""The flow: what `driftguard run` does, with each step a task."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.task_runners import ThreadPoolTaskRunner

from driftguard.errors import DriftguardError
from driftguard.monitoring.config import load_config
from driftguard.monitoring.ledger import MonitorBusy
from driftguard.monitoring.secrets import describe_error
from driftguard.pipeline import tasks
from driftguard.pipeline.events import describe_window
from driftguard.runner.monitor_pass import MonitorPass
from driftguard.runner.outcome import PassOutcome


@flow(name="driftguard", task_runner=ThreadPoolTaskRunner(max_workers=1))
def monitor_flow(config: str | Path, monitor: str | None = None) -> list[dict[str, Any]]:
    """Judge the images that are new, publish the verdicts and send the alerts that are due.

    Args:
        config: The path of the monitors' TOML file.
        monitor: One monitor of that file; by default, all.

    Returns:
        One record for each window that was judged.
    """
    settings = load_config(config)
    outcomes = [_run(MonitorPass(settings, each.name)) for each in settings.select(monitor)]
    if failures := [f"{each.monitor}: {each.error}" for each in outcomes if each.error]:
        raise DriftguardError("; ".join(failures))
    return [describe_window(window) for each in outcomes for window in each.windows]


def _run(steps: MonitorPass) -> PassOutcome:
    """A failure is put in the outcome, not raised, so that other monitors still get a turn."""
    try:
        with steps:
            try:
                tasks.pull(steps)
                steps.score(tasks.score_on_task_runner)
                tasks.compare(steps)
            except Exception as error:
                steps.fail(error)
            tasks.alert(steps)
            tasks.announce(steps)
            tasks.publish(steps)
    except MonitorBusy:
        steps.outcome.busy = True
    except Exception as error:  # the ledger is out of reach
        steps.outcome.error = describe_error(error)
    _log(steps.outcome)
    return steps.outcome


def _log(outcome: PassOutcome) -> None:
    logger, name = get_run_logger(), outcome.monitor
    if outcome.busy:
        logger.warning("%s: another run is working on this monitor, so this one did nothing", name)
    elif outcome.error is None:
        logger.info(
            "%s: new images %d, windows judged %d, with drift %d, messages sent %d",
            name,
            outcome.n_taken,
            len(outcome.windows),
            sum(window.result.status == "drift" for window in outcome.windows),
            outcome.n_messages,
        )
    for warning in outcome.warnings:
        logger.warning("%s: %s", name, warning)
