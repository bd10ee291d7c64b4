"""Giving up on a server. A client's own timeout starts afresh with every byte that arrives."""

import contextvars
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import TypeVar

T = TypeVar("T")


def in_background(work: Callable[[], T]) -> Future[T]:
    """Unlike an executor's thread, this one does not keep the process from ending."""
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)

    threading.Thread(target=contextvars.copy_context().run, args=(run,), daemon=True).start()
    return outcome


def within(seconds: float, work: Callable[[], T]) -> T:
    """Raises TimeoutError after that long. The work is left behind, and may yet take effect."""
    return in_background(work).result(seconds)
