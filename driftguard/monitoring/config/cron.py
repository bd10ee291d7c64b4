"""Cron lines. They mean what they do in a crontab, and Prefect's parser must come to the same."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any

from cronsim import CronSim, CronSimError

from driftguard.errors import DriftguardError


def checked(line: str) -> str:
    fields = line.upper().split()
    try:
        first_tick = next(_parsed(line), None)
        _parsed(" ".join([*fields[:-1], "*"]))  # Prefect refuses 31 February even beside a weekday
    except CronSimError as error:
        raise DriftguardError(f"{line!r} is not a cron expression: {error}") from None
    if len(fields) != 5:
        raise DriftguardError(f"{line!r} must have five fields, with none for seconds")
    day, weekday = fields[2], fields[4]
    if ("L" in day and day != "L") or "L" in weekday:
        raise DriftguardError(f"{line!r}: Prefect takes L only by itself, as a day of the month")
    if "#" in weekday and (day != "*" or not all("#" in term for term in weekday.split(","))):
        raise DriftguardError(f"{line!r}: Prefect takes no other days beside those with #")
    if first_tick is None:
        raise DriftguardError(f"{line!r} names a day that does not come")
    return line


def for_prefect(line: str) -> tuple[str, bool]:
    """The line, and Prefect's `day_or`: whether one of the two fields for days is enough."""
    schedule, fields = _parsed(line), line.split()
    weekdays = {day % 7 if isinstance(day, int) else day for day in schedule.weekdays}
    meant: list[Iterable[Any]] = [schedule.minutes, schedule.hours, schedule.days, schedule.months]
    spelled_out = [
        field
        if re.fullmatch(r"\*(/\d+)?", field) or all(map(_is_read_alike, field.upper().split(",")))
        else ",".join(sorted(map(_written, values), key=lambda value: value.zfill(2)))
        for field, values in zip(fields, [*meant, weekdays], strict=True)
    ]
    return " ".join(spelled_out), not schedule.day_and or "*" in (fields[2], fields[4])


def _is_read_alike(term: str) -> bool:
    """Prefect has its own idea of a step without a range, and of a range of one value."""
    if span := re.fullmatch(r"(\d+)-(\d+)(/\d+)?", term):
        return int(span[1]) < int(span[2])
    if span := re.fullmatch(r"([A-Z]+)-([A-Z]+)", term):
        return span[1] != span[2]
    return re.fullmatch(r"\w+(#\d)?", term) is not None


def _written(value: int | tuple[int, int]) -> str:
    if isinstance(value, tuple):
        return f"{value[0]}#{value[1]}"
    return str(value)


def _parsed(line: str) -> CronSim:
    return CronSim(line, datetime.now(UTC))
