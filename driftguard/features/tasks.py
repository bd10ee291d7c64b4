"""Dealing a call's images out in tasks, and taking the results back in order."""

from collections.abc import Generator, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from driftguard.features import parallel
from driftguard.features.cutting import Cut, Recipe
from driftguard.features.dispatch import dispatcher, worker_can_read
from driftguard.features.processes import Workers
from driftguard.images.item import Item

IMAGES_PER_TASK = 8
# Files cost nothing to hold. A worker waits for a task's first download; the rest arrive meanwhile.
FILES_PER_TASK = 32


class Done(NamedTuple):
    items: list[Item]
    cut: Cut


def cut_in_order(
    recipe: Recipe, items: Iterable[Item], total: int | None
) -> Generator[Done, None, None]:
    """`total` is the number of items, where it is known."""
    dispatch = dispatcher()
    dispatch.begin_call()

    def run(task: tuple[list[Item], Workers | None]) -> Done:
        cut = dispatch.cut(recipe, *task)
        return Done([replace(item, read=bytes) for item in task[0]], cut)  # their pixels can go

    # A thread sees each task through, and each worker has its next one waiting.
    ahead = 2 * parallel.worker_count()
    threads, sampled = ThreadPoolExecutor(ahead), set[int]()
    try:
        for done in parallel.map_ahead(threads, run, _tasks(items, total), ahead):
            for digest in sampled & done.cut.close_ups.keys():  # a frozen camera repeats it
                del done.cut.close_ups[digest]
            sampled |= done.cut.close_ups.keys()
            yield done
    finally:
        threads.shutdown(cancel_futures=True)


def _tasks(items: Iterable[Item], total: int | None) -> Iterator[tuple[list[Item], Workers | None]]:
    left = total or 0
    workers = dispatcher().workers(left)
    remaining = parallel.downloaded_ahead(
        items, lambda item: not (workers and worker_can_read(item))
    )
    while task := [*islice(remaining, IMAGES_PER_TASK)]:
        if workers and worker_can_read(task[0]):
            # Tasks shrink towards the end, so that all workers finish together.
            turns = parallel.worker_count() * (1 if task[0].remote else 2)
            share = left // turns if total else FILES_PER_TASK
            task += islice(remaining, max(0, min(share, FILES_PER_TASK) - len(task)))
        yield task, workers
        left = max(0, left - len(task))
        workers = dispatcher().workers(left)
