"""Sharing a GPU between threads, and living within its memory."""

import os
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import TypeVar

import torch

from driftguard.errors import DriftguardError

T = TypeVar("T")

# MPS, cuBLAS and cuDNN report a lack of memory as a plain RuntimeError.
_NO_MEMORY = ("out of memory", "Invalid buffer size", "ALLOC_FAILED", "ALLOCATION_FAILED")
_starting = threading.Lock()


def on_device(device: torch.device, work: Callable[[], T]) -> T:
    """Do `work` on the one thread that speaks to this accelerator; for a CPU, on the caller's.

    MPS aborts when several threads call it. On CUDA, each new thread would plan its convolutions
    afresh, and take a workspace and a batch's memory of its own.
    """
    if device.type == "cpu":
        return work()
    with _starting:
        thread = _thread(device, os.getpid())  # a forked child has none of its parent's threads
    return thread.submit(_as_current, device, work).result()


@cache
def _thread(device: torch.device, process: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(1, f"driftguard-{device}")


def _as_current(device: torch.device, work: Callable[[], T]) -> T:
    if device.type == "cuda" and device.index is not None:
        # A thread starts on card 0, where pinning memory or leaving a stream would open a context.
        torch.cuda.set_device(device)
    return work()


class BatchSize:
    """A number of images to run at once, which halves whenever memory runs out."""

    def __init__(self, limit: int, device: torch.device) -> None:
        self.limit = limit
        self._device = device

    def fit(self, run: Callable[[int], T], count: int) -> T:
        """`run(size)` over `count` images, at the first size that there is room for."""
        size = self.limit
        while True:
            try:
                result = run(size)
            except RuntimeError as error:
                if not _lacks_memory(error):
                    raise
                if size == 1:
                    raise DriftguardError(
                        f"There is no memory on {self._device} for even one image. Free some, or "
                        "choose another device."
                    ) from error
                size = max(1, min(size, count) // 2)
            else:
                # Only now, or a card that was full for a moment would be left with batches of one.
                self.limit = min(self.limit, size)
                return result


def _lacks_memory(error: RuntimeError) -> bool:
    return isinstance(error, torch.OutOfMemoryError) or any(s in str(error) for s in _NO_MEMORY)
