"""The flow: what `driftguard run` does, with each step a task."""

from pathlib import Path
from typing import Any

from prefect import flow, get_run_logger
from prefect.task_runners import ThreadPoolTaskRunner

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import load_config
from driftguard.monitoring.outcome import PassOutcome
from driftguard.monitoring.run import run_monitor
from driftguard.pipeline.artifacts import create_pass_artifact
from driftguard.pipeline.events import describe_window
from driftguard.pipeline.tasks import AS_TASKS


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
    outcomes = []
    for each in settings.select(monitor):
        outcome = run_monitor(settings, each.name, AS_TASKS)
        if outcome.error and not outcome.segments:  # without a ledger, no task has run
            create_pass_artifact(outcome, settings)
        _log(outcome)
        outcomes.append(outcome)
    if failures := [f"{each.monitor}: {each.error}" for each in outcomes if each.error]:
        raise DriftguardError("; ".join(failures))
    return [describe_window(window) for each in outcomes for window in each.windows]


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
    for window in (each for each in outcome.windows if each.harm and each.harm.began):
        logger.warning("%s: the model is hurt, as of window %d", name, window.number)
    for warning in outcome.warnings:
        logger.warning("%s: %s", name, warning)
