"""Keeping every core busy while only a few images are held at once."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import TypeVar

from loky import cpu_count

from driftguard.images.item import Item
from driftguard.storage.places import PARALLEL_DOWNLOADS

MAX_WORKERS = 16

A = TypeVar("A")
B = TypeVar("B")


@cache
def worker_count() -> int:
    """By the process's affinity, its container's quota and LOKY_MAX_CPU_COUNT."""
    return min(MAX_WORKERS, int(cpu_count()))


def map_ahead(
    pool: Executor, work: Callable[[A], B], tasks: Iterable[A], ahead: int
) -> Iterator[B]:
    """`pool.map` that does not run through all of its input at once."""
    pending: deque[Future[B]] = deque()
    for task in tasks:
        pending.append(pool.submit(work, task))
        if len(pending) > ahead:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()


def batched(values: Iterable[A], size: int) -> Iterator[list[A]]:
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch


def downloaded_ahead(items: Iterable[Item], is_ours: Callable[[Item], bool]) -> Iterator[Item]:
    """The same items, each remote one that `is_ours` being fetched well before it is asked for."""
    started: deque[Item] = deque()
    with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as downloads:
        for item in items:
            if item.remote and is_ours(item):
                item = replace(item, read=downloads.submit(item.read).result)
            elif not started:
                yield item
                continue
            started.append(item)
            if len(started) > 2 * PARALLEL_DOWNLOADS:
                yield started.popleft()
        yield from started
