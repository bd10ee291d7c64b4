"""Durations as people write them: "90s", "1h30m", "2d"."""

import re
from datetime import timedelta

from driftguard.errors import DriftguardError

_SECONDS = {"w": 604_800, "d": 86_400, "h": 3_600, "m": 60, "s": 1}
_PART = r"(\d{1,9}(?:\.\d+)?) ?([wdhms]) ?"
_LONGEST = timedelta(days=36_500)


def parse_duration(text: object) -> timedelta:
    if not isinstance(text, str) or not re.fullmatch(f"(?:{_PART})+", text.strip()):
        raise DriftguardError(f'{text!r} is not a duration such as "30s", "5m", "1h" or "7d"')
    seconds = sum(float(number) * _SECONDS[unit] for number, unit in re.findall(_PART, text))
    if seconds > _LONGEST.total_seconds():
        raise DriftguardError(f"{text!r} is longer than 100 years")
    return timedelta(seconds=seconds)
