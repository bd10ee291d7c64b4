"""That a service did not take a message, and why."""

import logging
import re

from driftguard.errors import DriftguardError


class Refusal(DriftguardError):
    def __init__(self, status: int | None = None) -> None:
        answer = f" (HTTP {status})" if status else ""
        super().__init__(f"the service could not be reached or refused the message{answer}")
        self.says_later = status is not None and (status == 429 or status >= 500)


def was_server_error(last_error: str | None) -> bool:
    return "(HTTP 5" in (last_error or "")


class StatusLog(logging.Logger):
    """Apprise gives the HTTP status only in its log, which holds tokens. This keeps no more."""

    def __init__(self) -> None:
        super().__init__("apprise", logging.WARNING)
        self.status: int | None = None

    def handle(self, record: logging.LogRecord) -> None:
        if found := re.search(r"\berror=([45]\d\d)\b", record.getMessage()):
            self.status = int(found[1])
