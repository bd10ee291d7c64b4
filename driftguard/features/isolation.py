"""Decoding in a child process, and telling an image that kills it from a kill from outside."""

import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import BrokenExecutor
from contextlib import contextmanager
from functools import cache

import numpy as np

from driftguard.errors import DriftguardError
from driftguard.features.cutting import Cut, Recipe, cut_in_worker
from driftguard.features.processes import Workers
from driftguard.images.decoding import caps
from driftguard.images.item import Content

MOST_KILLS = 5  # from outside, over one image
_CRASHES = ("SIGSEGV", "SIGBUS", "SIGABRT", "SIGFPE", "SIGILL", "SIGTRAP")
_BLANK = np.zeros((40, 40), np.uint8)

_asked: list[None] = []


@contextmanager
def isolated() -> Iterator[None]:
    """Within it, all threads of this process decode files in child processes, however few."""
    _asked.append(None)
    try:
        yield
    finally:
        _asked.pop()


def is_isolated() -> bool:
    return bool(_asked)


def cut_alone(recipe: Recipe, content: Content | str) -> Cut:
    """In a child that does nothing else meanwhile. The image is skipped if it is too much."""
    if isinstance(content, str):
        return Cut.refused(content)
    return _lone_child(os.getpid()).cut(recipe, content)


class _LoneChild:
    def __init__(self) -> None:
        self._turn = threading.Lock()
        self._child: Workers | None = None

    def cut(self, recipe: Recipe, content: Content) -> Cut:
        with self._turn:
            for _ in range(MOST_KILLS):
                is_fresh = on_trial = False
                try:
                    if self._child is None:
                        self._child, is_fresh = Workers(1), True
                        # A child that cannot even do this proves nothing against an image.
                        self._child.call(cut_in_worker, recipe, [_BLANK])
                    on_trial = True
                    return self._child.call(cut_in_worker, recipe, [content])
                except (BrokenExecutor, MemoryError) as error:
                    code = self._dismiss()
                    fault = _fault(code, recipe, isinstance(error, MemoryError))
                # In a child that has decoded others, the damage may be theirs.
                if fault and on_trial and (is_fresh or _signal(code) == "SIGPROF"):
                    return Cut.refused(fault)
        raise DriftguardError(
            f"A process that decodes images ended {MOST_KILLS} times in a row "
            f"({_signal(code) or f'exit code {code}'}), by no fault of an image. "
            "The machine may be out of memory."
        )

    def _dismiss(self) -> int:
        """Its exit code."""
        child, self._child = self._child, None
        assert child
        child.shutdown()
        return child.death or 0


@cache
def _lone_child(process: int) -> _LoneChild:  # a forked process cannot use its parent's
    return _LoneChild()


def _fault(code: int, recipe: Recipe, out_of_memory: bool) -> str | None:
    """None for a kill from outside, as which the system's own for lack of memory counts too."""
    if out_of_memory:
        return f"decoding it takes more than {caps.memory_cap(recipe.max_pixels) >> 20:,} MiB"
    if _signal(code) == "SIGPROF":
        return "decoding it takes far longer than an image of its size should"
    if _signal(code) in _CRASHES or code > 0:
        return f"it crashes the decoder ({_signal(code) or f'exit code {code}'})"
    return None


def _signal(code: int) -> str | None:
    return next((each.name for each in signal.Signals if each == -code), None)
