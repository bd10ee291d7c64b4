"""Sending pages while a long pass is still judging."""

import threading
from collections.abc import Callable
from contextvars import copy_context

GATHER_SECONDS = 4.0  # cameras that broke together share the first message
PAUSE_SECONDS = 60.0  # between later ones, so that a crowd makes few


class EarlyPages:
    """On a thread, so that neither a slow channel nor a slow segment holds up the other."""

    def __init__(self, send: Callable[[], None]) -> None:
        self._send = send
        self._waiting, self._stopped = threading.Event(), threading.Event()
        self._thread: threading.Thread | None = None

    def page_waits(self) -> None:
        self._waiting.set()
        if self._thread is None:
            # Prefect's blocks are found through the context of the flow.
            self._thread = threading.Thread(
                target=copy_context().run, args=[self._run], daemon=True
            )
            self._thread.start()

    def stop(self) -> None:
        """Waits for a message that is on its way. The rest is the caller's to send."""
        self._stopped.set()
        self._waiting.set()
        if self._thread:
            self._thread.join()

    def _run(self) -> None:
        while self._waiting.wait() and not self._stopped.wait(GATHER_SECONDS):
            self._waiting.clear()
            self._send()
            if self._stopped.wait(PAUSE_SECONDS - GATHER_SECONDS):
                return
