"""That a service did not take a message, and why."""

import logging
import re
from collections.abc import Callable
from typing import TypeVar

from driftguard.errors import DriftguardError
from driftguard.storage.deadline import within

SEND_SECONDS = 20.0
_TOO_SLOW = "did not finish its answer"

T = TypeVar("T")


class Refusal(DriftguardError):
    def __init__(self, status: int | None = None) -> None:
        answer = f" (HTTP {status})" if status else ""
        super().__init__(f"the service could not be reached or refused the message{answer}")
        self.says_later = status is not None and (status == 429 or status >= 500)


class Overdue(Refusal):
    def __init__(self, seconds: float) -> None:
        DriftguardError.__init__(self, f"the service {_TOO_SLOW} within {seconds:.0f} s")
        self.says_later = True


def in_time(send: Callable[[], T], extra_seconds: float = 0) -> T:
    seconds = SEND_SECONDS + extra_seconds
    try:
        return within(seconds, send)
    except TimeoutError:
        raise Overdue(seconds) from None


def may_be_the_pictures(last_error: str | None) -> bool:
    """Whether the message failed in a way that its size can cause."""
    return any(sign in (last_error or "") for sign in ("(HTTP 5", _TOO_SLOW))


class StatusLog(logging.Logger):
    """Apprise gives the HTTP status only in its log, which holds tokens. This keeps no more."""

    def __init__(self) -> None:
        super().__init__("apprise", logging.WARNING)
        self.status: int | None = None

    def handle(self, record: logging.LogRecord) -> None:
        if found := re.search(r"\berror=([45]\d\d)\b", record.getMessage()):
            self.status = int(found[1])
