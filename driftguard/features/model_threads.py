"""The threads on which the scoring process runs its models."""

from collections.abc import Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager

import torch

from driftguard.features.processes import reuse_freed_memory


@contextmanager
def model_threads(count: int) -> Iterator[Executor]:
    """Each runs torch on one core: torch's own threads stall when a core is taken."""
    reuse_freed_memory()
    callers_threads = torch.get_num_threads()
    threads = ThreadPoolExecutor(count, initializer=_use_one_thread)
    try:
        yield threads
    finally:
        threads.shutdown(cancel_futures=True)
        torch.set_num_threads(callers_threads)


def _use_one_thread() -> None:
    torch.get_num_threads()  # torch sets a thread up at its first use, which would undo the next
    torch.set_num_threads(1)
