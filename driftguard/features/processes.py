"""Worker processes that any program can start, and that never outlive it.

loky does not run the main program again, so a script or notebook needs no `__main__` guard.
"""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import wait
from typing import Any, TypeVar

import numpy as np
from loky import ProcessPoolExecutor
from loky.backend.context import LokyContext
from loky.backend.process import LokyProcess

IDLE_SECONDS = 60
_WATCH_SECONDS = 0.5

T = TypeVar("T")


class Workers(ProcessPoolExecutor):  # type: ignore[misc]
    """They start at the first call, end when they have long been idle, and start again."""

    def __init__(self, count: int) -> None:
        self._started: list[_Process] = []
        context = LokyContext()
        context.Process = self._new_process
        environment = {
            "OPENBLAS_NUM_THREADS": "1",
            "LOKY_MAX_MEMORY_LEAK_SIZE": "1e15",  # a large image is no leak, and there is a cap
            "PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path)),
            "PYTHONSAFEPATH": "1",
        }
        super().__init__(
            count,
            timeout=IDLE_SECONDS,
            context=context,
            initializer=_settle_in,
            initargs=(os.getpid(),),
            env=environment,
        )

    def call(self, work: Callable[..., T], *arguments: Any) -> T:
        """Raises BrokenExecutor if any worker dies meanwhile, and from then on."""
        answer, seen_dead = self.submit(work, *arguments), False
        while not wait([answer], _WATCH_SECONDS).done:
            if seen_dead:
                self._hang_up()
            seen_dead = self.death is not None
        result: T = answer.result()
        return result

    @property
    def death(self) -> int | None:
        """The exit code of a worker that died. A signal's is negative."""
        return next((code for process in self._started if (code := process.exitcode)), None)

    def _hang_up(self) -> None:
        """loky waits for ever for the rest of an answer whose sender was killed halfway."""
        for process in self._started:
            process.terminate()
        self._result_queue.close()

    def _new_process(self, **options: Any) -> "_Process":
        # A parent that multiprocessing started would wait, as it ends, for any other kind.
        process = _Process(daemon=True, **options)
        self._started = [*(each for each in self._started if each.exitcode != 0), process]
        return process


class _Process(LokyProcess):  # type: ignore[misc]
    _starting = threading.Lock()

    def start(self) -> None:
        """A daemon, as Dask's workers are, may not leave orphans. These end with their parent."""
        parent = multiprocessing.current_process()
        with self._starting:
            is_daemon, parent.daemon = parent.daemon, False
            try:
                super().start()
            finally:
                parent.daemon = is_daemon


def reuse_freed_memory() -> None:
    """Once glibc has freed a block this large, it reuses memory in place of mapping it afresh."""
    np.empty(30 << 20, np.uint8)


def _settle_in(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent to act on
    signal.signal(signal.SIGTERM, signal.SIG_DFL)  # the parent may ignore it
    threading.Thread(target=_end_with, args=(parent,), daemon=True).start()
    reuse_freed_memory()


def _end_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(_WATCH_SECONDS)
    os.kill(os.getpid(), signal.SIGTERM)
