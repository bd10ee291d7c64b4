"""A scheduled deployment for each monitor."""

import shlex
from contextlib import suppress
from uuid import UUID

from prefect.client.orchestration import PrefectClient
from prefect.client.schemas.actions import GlobalConcurrencyLimitUpdate
from prefect.client.schemas.filters import FlowRunFilter
from prefect.client.schemas.objects import ConcurrencyLimitConfig, ConcurrencyLimitStrategy
from prefect.exceptions import ObjectNotFound
from prefect.runner import Runner
from prefect.schedules import Cron, Interval, Schedule
from prefect.states import Crashed
from prefect.types.entrypoint import EntrypointType

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.cron import for_prefect
from driftguard.monitoring.config.file import Config, Monitor
from driftguard.pipeline.flow import monitor_flow

# A tick that finds a pass under way is dropped, not queued: the next pass takes all that is new.
_ONE_AT_A_TIME = ConcurrencyLimitConfig(
    limit=1, collision_strategy=ConcurrencyLimitStrategy.CANCEL_NEW
)


async def deploy(runner: Runner, client: PrefectClient, config: Config, monitor: Monitor) -> None:
    """Register the monitor with the runner, and queue a first pass for right now."""
    await _require_free_name(client, config, monitor)
    deployment_id = await runner.aadd_flow(
        monitor_flow,
        name=monitor.name,
        schedule=schedule(monitor),
        concurrency_limit=_ONE_AT_A_TIME,
        parameters={"config": str(config.path), "monitor": monitor.name},
        entrypoint_type=EntrypointType.MODULE_PATH,
    )
    await _clear_what_a_crash_left(client, deployment_id)
    await client.create_flow_run_from_deployment(deployment_id)


def schedule(monitor: Monitor) -> Schedule:
    if monitor.cron is None:
        return Interval(monitor.interval)
    line, day_or = for_prefect(monitor.cron)
    return Cron(line, timezone=monitor.timezone, day_or=day_or)


async def _require_free_name(client: PrefectClient, config: Config, monitor: Monitor) -> None:
    """Taking over a deployment would end, unannounced, the watch of another file's monitor."""
    name = f"{monitor_flow.name}/{monitor.name}"
    with suppress(ObjectNotFound):
        existing = await client.read_deployment_by_name(name)
        other = existing.parameters.get("config")
        if other != str(config.path) and not existing.paused:
            raise DriftguardError(
                f"the deployment {name} already watches {other}; give this monitor another name, "
                f"or remove that one with: prefect deployment delete {shlex.quote(name)}"
            )


async def _clear_what_a_crash_left(client: PrefectClient, deployment_id: UUID) -> None:
    """A killed run keeps its slot for five minutes, or for good if the server died with it.

    If the run is alive after all, the ledger's lock still keeps the next one out.
    """
    unfinished = FlowRunFilter.model_validate(
        {
            "deployment_id": {"any_": [deployment_id]},
            "state": {"type": {"any_": ["PENDING", "RUNNING", "CANCELLING"]}},
        }
    )
    for run in await client.read_flow_runs(flow_run_filter=unfinished):
        reason = "`driftguard serve` ended during this run."
        await client.set_flow_run_state(run.id, Crashed(message=reason), force=True)
    if limit := (await client.read_deployment(deployment_id)).global_concurrency_limit:
        await client.update_global_concurrency_limit(
            limit.name, GlobalConcurrencyLimitUpdate(active_slots=0)
        )
