"""Keeping to a service's rate limit across the messages and the monitors of a process."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import monotonic, sleep

_free_at: dict[str, float] = {}


@contextmanager
def paced(service: str, seconds: float) -> Iterator[None]:
    """Start no sooner than that long after the last message to the service was done."""
    if (wait := _free_at.get(service, 0) - monotonic()) > 0:
        sleep(wait)
    try:
        yield
    finally:
        _free_at[service] = monotonic() + seconds
