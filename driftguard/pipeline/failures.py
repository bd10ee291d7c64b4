"""Failures as Prefect may see them: it logs and stores every exception with all its causes."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from prefect import task
from prefect.cache_policies import NO_CACHE
from prefect.client.schemas.objects import State

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.secrets import describe_error


class TransientFailure(DriftguardError):
    """Not known to be a fault of the settings or the input, so another try may work."""


@contextmanager
def without_secrets(*, retry: bool = True) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        lasting = isinstance(error, DriftguardError) and not isinstance(error, ConnectionError)
        failure = TransientFailure if retry and not lasting else DriftguardError
        raise failure(describe_error(error)).with_traceback(error.__traceback__) from None


def _is_transient(_task: Any, _run: Any, state: State[Any]) -> bool:
    return isinstance(state.data, TransientFailure)


# Never cached or persisted: the same call gives another result later, and results hold pixels.
retried_task = task(
    retries=2,
    retry_delay_seconds=[2, 10],
    retry_condition_fn=_is_transient,
    cache_policy=NO_CACHE,
    persist_result=False,
)
