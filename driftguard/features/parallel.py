"""Keeping every core busy while only a few images are held at once."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice
from typing import TypeVar

import numpy as np
import torch

from driftguard.images.item import Item
from driftguard.storage.places import PARALLEL_DOWNLOADS

MAX_WORKERS = 16

A = TypeVar("A")
B = TypeVar("B")


def worker_count() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(MAX_WORKERS, cores or 1)


@contextmanager
def workers() -> Iterator[Executor]:
    """Threads that each run torch on one core: its own threads stall when a core is taken."""
    # Once glibc has freed a block this large, it reuses memory in place of mapping it afresh.
    np.empty(30 << 20, np.uint8)
    callers_threads = torch.get_num_threads()
    pool = ThreadPoolExecutor(worker_count(), initializer=_use_one_thread)
    try:
        yield pool
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(callers_threads)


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


def downloaded_ahead(items: Iterable[Item]) -> Iterator[Item]:
    """The same items, each remote one being fetched well before it is asked for."""
    started: deque[Item] = deque()
    with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as downloads:
        for item in items:
            if not (item.remote or started):
                yield item
                continue
            started.append(replace(item, read=downloads.submit(item.read).result))
            if len(started) > 2 * PARALLEL_DOWNLOADS:
                yield started.popleft()
        yield from started


def _use_one_thread() -> None:
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next
    torch.set_num_threads(1)
