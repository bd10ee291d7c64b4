"""The steps of a pass, as tasks. Only `score` leaves the flow's process."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING

from driftguard.monitoring.monitor_pass import MonitorPass
from driftguard.monitoring.run import Steps
from driftguard.monitoring.sources.shards import Shard
from driftguard.pipeline.artifacts import create_pass_artifact
from driftguard.pipeline.events import emit_pass_events
from driftguard.pipeline.failures import retried_task, without_secrets
from driftguard.pipeline.workers import score_on_this_worker

if TYPE_CHECKING:
    from driftguard.features.scores import Scores


@retried_task
def pull(this_pass: MonitorPass) -> None:
    with without_secrets():
        this_pass.pull()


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
def compare(this_pass: MonitorPass) -> None:
    with without_secrets():
        this_pass.judge()


@retried_task
def alert(this_pass: MonitorPass) -> None:
    this_pass.deliver()


@retried_task
def announce(this_pass: MonitorPass) -> None:
    emit_pass_events(this_pass.outcome)
    this_pass.survey()
    create_pass_artifact(this_pass.outcome, this_pass.config)


@retried_task
def publish(this_pass: MonitorPass) -> None:
    this_pass.publish()


AS_TASKS = Steps(
    pull=pull,
    score=partial(MonitorPass.score, score_shards=score_on_task_runner),
    compare=compare,
    alert=alert,
    announce=announce,
    publish=publish,
)
