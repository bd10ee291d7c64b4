"""The hours of the week in which a source is expected to deliver."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, time, timedelta
from zoneinfo import ZoneInfo

from driftguard.errors import DriftguardError

_DAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_DAY = f"({'|'.join(_DAYS)})"
_CLOCK = r"((?:[01]?\d|2[0-3]):[0-5]\d|24:00)"
_TO = r"\s*[-\N{EN DASH}]\s*"
_SHIFT = re.compile(rf"{_DAY}(?:{_TO}{_DAY})?\s+{_CLOCK}{_TO}{_CLOCK}")


@dataclass(frozen=True)
class Shift:
    weekdays: frozenset[int]  # on which it begins
    begins: timedelta  # both by the wall clock, from that day's midnight
    ends: timedelta


def parse_shift(text: object) -> Shift:
    match = _SHIFT.fullmatch(str(text).strip().lower())
    if not match:
        raise DriftguardError(f'{text!r} is not a shift such as "Mon-Fri 08:00-18:00"')
    first, last = _DAYS.index(match[1]), _DAYS.index(match[2] or match[1])
    weekdays = frozenset((first + step) % 7 for step in range((last - first) % 7 + 1))
    begins, ends = (
        timedelta(hours=int(clock[:-3]), minutes=int(clock[-2:])) for clock in match.groups()[2:]
    )
    return Shift(weekdays, begins, ends if ends > begins else ends + timedelta(days=1))


def working_time(
    shifts: Sequence[Shift], zone: ZoneInfo, start: datetime, end: datetime
) -> timedelta:
    """How much of the span lies in a shift; all of it when there are no shifts."""
    if not shifts:
        return end - start
    total, counted_until = timedelta(), start
    for begins, ends in sorted(_occurrences(shifts, zone, start, end)):
        begins, ends = max(begins, counted_until), min(ends, end)
        if ends > begins:
            total += ends - begins
            counted_until = ends
    return total


def is_working(shifts: Sequence[Shift], zone: ZoneInfo, moment: datetime) -> bool:
    return working_time(shifts, zone, moment, moment + timedelta(microseconds=1)) > timedelta()


def _occurrences(
    shifts: Sequence[Shift], zone: ZoneInfo, start: datetime, end: datetime
) -> Iterator[tuple[datetime, datetime]]:
    day = start.astimezone(zone).date() - timedelta(days=1)  # a night shift began yesterday
    while day <= end.astimezone(zone).date():
        midnight = datetime.combine(day, time(), zone)
        for shift in shifts:
            if day.weekday() in shift.weekdays:
                begins, ends = midnight + shift.begins, midnight + shift.ends
                yield begins.astimezone(UTC), ends.astimezone(UTC)
        day += timedelta(days=1)
