"""The steps of a pass, as tasks. Only `score` leaves the flow's process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from driftguard.pipeline.artifacts import create_pass_artifact
from driftguard.pipeline.events import emit_pass_events
from driftguard.pipeline.failures import retried_task, without_secrets
from driftguard.pipeline.workers import score_on_this_worker
from driftguard.runner.monitor_pass import MonitorPass
from driftguard.runner.shards import Shard

if TYPE_CHECKING:
    from driftguard.detection.scores import Scores


@retried_task
def pull(steps: MonitorPass) -> None:
    with without_secrets():
        steps.pull()


@retried_task
def score(work: Callable[[], Scores]) -> Scores:
    with without_secrets():
        return work()


def score_on_task_runner(shards: Sequence[Shard]) -> Iterator[Scores]:
    """Call from the flow: inside a task, Prefect would send that task's arguments along."""
    # Given the shard itself, Prefect and Dask would each search all its images for futures.
    futures = [score.submit(partial(score_on_this_worker, shard)) for shard in shards]
    return (future.result() for future in futures)


@retried_task
def compare(steps: MonitorPass) -> None:
    with without_secrets():
        steps.judge()


@retried_task
def alert(steps: MonitorPass) -> None:
    steps.deliver()


@retried_task
def announce(steps: MonitorPass) -> None:
    emit_pass_events(steps.outcome)
    create_pass_artifact(steps.outcome, steps.monitor.zone)


@retried_task
def publish(steps: MonitorPass) -> None:
    steps.publish()
