"""A service's log hears of each trouble, but not of every time that it happens."""

import logging
import time

from driftguard.errors import DriftguardError
from driftguard.storage.names import public_name

_REPEAT_SECONDS = 300
_logger = logging.getLogger("driftguard.recorder")


class Complaints:
    def __init__(self, spool: str) -> None:
        self._spool = public_name(spool)
        self._last: dict[str, float] = {}

    def make(self, topic: str, detail: str | Exception) -> None:
        now = time.monotonic()
        if topic not in self._last or now - self._last[topic] >= _REPEAT_SECONDS:
            self._last[topic] = now
            is_foreign = not isinstance(detail, str | DriftguardError)
            text = f"{type(detail).__name__}: {detail}" if is_foreign else str(detail)
            _logger.warning("Recorder for %s: %s: %s", self._spool, topic, public_name(text))
