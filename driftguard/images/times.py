"""Reading the times in a table's column, however they are spelled."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta, timezone
from functools import cached_property

from dateutil import parser

_NUMBER = re.compile(r"[0-9]+(\.[0-9]*)?")
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d{1,2})([/.-])(\d{1,2})\2(?:\d{4}|\d{2})(?!\d)")
_ZONE_WITH_OFFSET = re.compile(r"\b(?:GMT|UTC)(?=[+-]\d)")  # dateutil would reverse the sign
_EXIF_DATE = re.compile(r"^(\d{4}):(\d\d):")
_UNIX_SECONDS = (1e8, 1e10)  # 1973 to 2286
_FILLERS = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC)


class TimeColumn:
    """`all_values` reads the column again, which only a date such as 01/02/2024 calls for."""

    def __init__(self, all_values: Callable[[], Iterable[object]]) -> None:
        self._all_values = all_values

    def parse(self, value: object) -> datetime:
        """An aware time, in UTC where no zone is given. A ValueError says what is wrong."""
        if isinstance(value, datetime):
            moment = datetime.combine(value.date(), value.timetz())  # not a pandas subclass
        elif isinstance(value, date):
            moment = datetime(value.year, value.month, value.day, tzinfo=UTC)
        else:
            moment = self._from_text(str(value))
        if moment.tzinfo:
            with suppress(OverflowError):  # the first or last day there is, which stands for none
                return moment.astimezone(UTC)
        return moment.replace(tzinfo=UTC)

    def _from_text(self, text: str) -> datetime:
        if _NUMBER.fullmatch(text):
            return _from_number(text)
        with suppress(ValueError):
            return datetime.fromisoformat(text)
        day_first = self._is_day_first(text)
        one: datetime
        text = _EXIF_DATE.sub(r"\1-\2-", _ZONE_WITH_OFFSET.sub("", text))
        try:
            one, other = (
                parser.parse(text, dayfirst=day_first, default=filler, tzinfos=_zone)
                for filler in _FILLERS
            )
        except (parser.ParserError, OverflowError):
            raise ValueError("is not a date") from None
        if one != other:
            raise ValueError("lacks a year, month or day")
        return one

    def _is_day_first(self, text: str) -> bool:
        match = _DAY_AND_MONTH.search(text)
        if not match:
            return False
        first, second = int(match[1]), int(match[3])
        if match[2] == "." or first > 12 or first == second:
            return True
        if second > 12:
            return False
        if len(self._orders_in_column) != 1:
            raise ValueError("could have the day or the month first")
        return "day first" in self._orders_in_column

    @cached_property
    def _orders_in_column(self) -> set[str]:
        matches = (_DAY_AND_MONTH.search(str(value)) for value in self._all_values())
        return {
            "day first" if int(match[1]) > 12 else "month first"
            for match in matches
            if match and max(int(match[1]), int(match[3])) > 12
        }


def _from_number(text: str) -> datetime:
    if len(text) in (8, 14) and text.isdigit():
        with suppress(ValueError):
            return datetime.strptime(text.ljust(14, "0"), "%Y%m%d%H%M%S").replace(tzinfo=UTC)
    for per_second in (1, 1e3, 1e6, 1e9):
        if _UNIX_SECONDS[0] <= (seconds := float(text) / per_second) < _UNIX_SECONDS[1]:
            return datetime.fromtimestamp(seconds, UTC)
    raise ValueError("is a number but not a Unix time")


def _zone(name: str | None, offset: int | None) -> timezone:
    if name and offset is None:
        raise ValueError(f"has the zone {name}, where an offset such as +01:00 is needed")
    return timezone(timedelta(seconds=offset or 0))
