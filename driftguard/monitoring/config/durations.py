"""Durations as people write them: "90s", "1h30m", "2 days"."""

import re
from datetime import timedelta

from driftguard.errors import DriftguardError

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
# Any case, but for "M", which may mean months.
_UNIT = r"(?i:(?:week|day|hour|hr|minute|min|second|sec)s?|[wdhs])|m"
_PART = rf"(\d{{1,9}}(?:\.\d+)?)\s*({_UNIT})\s*"
_LONGEST = timedelta(days=36_500)


def parse_duration(text: object) -> timedelta:
    if not isinstance(text, str) or not re.fullmatch(f"(?:{_PART})+", text.strip()):
        raise DriftguardError(f'{text!r} is not a duration such as "30s", "5m", "1h" or "7d"')
    parts = re.findall(_PART, text)
    seconds = sum(float(number) * _SECONDS[unit[0].lower()] for number, unit in parts)
    if seconds > _LONGEST.total_seconds():
        raise DriftguardError(f"{text!r} is longer than 100 years")
    return timedelta(seconds=seconds)
