"""What a task runner's worker process does with a shard."""

from __future__ import annotations

import threading
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path
from tempfile import gettempdir
from typing import TYPE_CHECKING

from filelock import BaseFileLock, FileLock

from driftguard.monitoring.sources.shards import Shard, score_shard

if TYPE_CHECKING:
    from driftguard.features.scores import Scores

_MOST_WORKERS = 256  # on one machine

# One shard already uses every core, and threads that start together would each load the model.
_scoring = threading.Lock()


def score_on_this_worker(shard: Shard) -> Scores:
    with _scoring:
        return score_shard(replace(shard, device=device_of_this_worker(shard.device)))


def device_of_this_worker(configured: str) -> str:
    """The workers of a machine spread over its GPUs, unless the monitor names one."""
    import torch

    if configured not in ("auto", "cuda") or (gpus := torch.cuda.device_count()) < 2:
        return configured
    number, _ = _worker_number()
    return f"cuda:{number % gpus}"


@cache
def _worker_number() -> tuple[int, BaseFileLock]:
    """The lowest that no living process has, so a worker that replaces another gets its GPU.

    Task runners share no way to number their workers. The cache keeps the lock held.
    """
    for number in range(_MOST_WORKERS):
        lock = FileLock(Path(gettempdir(), f"driftguard-worker-{number}.lock"), thread_local=False)
        with suppress(OSError):  # taken, or another user's file
            lock.acquire(blocking=False)
            return number, lock
    raise OSError(f"no lock file can be made in {gettempdir()}")
