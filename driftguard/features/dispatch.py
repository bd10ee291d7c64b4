"""Where images are cut: on threads at first, and in worker processes once those repay a start."""

import os
import threading
import time
from collections.abc import Sequence
from concurrent.futures import BrokenExecutor
from contextlib import suppress
from functools import cache
from itertools import groupby

import numpy as np

from driftguard.features.cutting import Cut, Input, Recipe, cut, cut_in_worker, read
from driftguard.features.isolation import cut_alone, is_isolated
from driftguard.features.parallel import worker_count
from driftguard.features.processes import IDLE_SECONDS, Workers
from driftguard.images.decoding.formats import is_harmless
from driftguard.images.file_reader import FileReader
from driftguard.images.item import Content, Item
from driftguard.storage.places import PARALLEL_DOWNLOADS

# Workers take half a second to start, and then save about a quarter of the time.
REPAYING_SECONDS = 2.0
# A larger array is quicker to cut than to send.
MAX_SENT_BYTES = 2**18


class Dispatcher:
    """It outlives a call, so that many small ones add up, and then share the same workers."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._environment: dict[str, str] = {}
        self._last_used = 0.0
        self._seconds, self._images = 0.0, 0  # of the work that workers could have done
        self._workers: Workers | None = None
        self._cores = threading.Semaphore(worker_count())

    def begin_call(self) -> None:
        """Workers have the environment that they started in, and with it their credentials."""
        environment, idle = dict(os.environ), time.monotonic() - self._last_used
        with self._lock:
            if environment != self._environment or idle > IDLE_SECONDS:
                # They end by themselves, once no call is using them.
                self._workers, self._seconds, self._images = None, 0, 0
            self._environment = environment

    def workers(self, images_to_come: int) -> Workers | None:
        """If they run already, or the work so far and to come repays their start."""
        with self._lock:
            # The first images pay for imports, and would make the rest look dear.
            forecast = self._seconds / self._images * images_to_come if self._images > 32 else 0
            repays = self._seconds + forecast >= REPAYING_SECONDS
            if self._workers is None and repays and worker_count() > 1:
                self._workers = Workers(worker_count())
            return self._workers

    def cut(self, recipe: Recipe, items: Sequence[Item], workers: Workers | None) -> Cut:
        self._last_used = time.monotonic()
        if workers is None:
            return self._cut_here(recipe, [item.read for item in items])
        inputs = [item.read if worker_can_read(item) else read(item.read) for item in items]
        downloads = sum(item.remote and worker_can_read(item) for item in items)
        parts = [
            self._cut_there(recipe, [*run], workers, min(downloads, PARALLEL_DOWNLOADS))
            if travels
            else self._cut_here(recipe, [*run])
            for travels, run in groupby(inputs, _travels)
        ]
        return Cut.concat(parts)

    def _cut_there(
        self, recipe: Recipe, inputs: list[Input], workers: Workers, downloads: int
    ) -> Cut:
        try:
            return workers.call(cut_in_worker, recipe, inputs, downloads)
        except BrokenExecutor:
            with self._lock:
                if self._workers is workers:
                    self._workers = None
        except MemoryError:
            pass
        return Cut.concat([cut_alone(recipe, read(each)) for each in inputs])

    def _cut_here(self, recipe: Recipe, inputs: list[Input]) -> Cut:
        parts = []
        with self._cores:
            for in_child, run in groupby(map(read, inputs), _needs_child):
                if in_child:
                    parts += [self._counted(cut_alone(recipe, each), [each]) for each in run]
                else:
                    contents = [*run]
                    parts.append(self._counted(_on_this_thread(recipe, contents), contents))
        return Cut.concat(parts)

    def _counted(self, done: Cut, contents: list[Content | str]) -> Cut:
        with self._lock:
            self._seconds += done.seconds * sum(map(_travels, contents)) / len(contents)
            self._images += len(contents)
        return done


def dispatcher() -> Dispatcher:
    return _dispatcher(os.getpid())


@cache
def _dispatcher(process: int) -> Dispatcher:  # a forked process cannot use its parent's workers
    return Dispatcher()


def worker_can_read(item: Item) -> bool:
    """Any other reader may be a closure, or depend on this process in ways that do not pickle."""
    return type(item.read) is FileReader and item.read.place.opens_anywhere


def _travels(given: Input) -> bool:
    if isinstance(given, np.ndarray):
        return given.nbytes <= MAX_SENT_BYTES and not given.dtype.hasobject
    return isinstance(given, FileReader | bytes | str)


def _needs_child(content: Content | str) -> bool:
    return isinstance(content, bytes) and (is_isolated() or not is_harmless(content))


def _on_this_thread(recipe: Recipe, contents: list[Content | str]) -> Cut:
    with suppress(MemoryError):
        return cut(recipe, contents)
    return Cut.concat([cut_alone(recipe, each) for each in contents])
