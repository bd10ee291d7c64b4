"""The columns that a lake spells in its folders' names, as in segment=a/date=2024-01-01/."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from itertools import takewhile
from typing import Self
from urllib.parse import unquote

from driftguard.errors import warn
from driftguard.images.sources.headers import find_column
from driftguard.images.times import TimeColumn
from driftguard.storage.listing import ListedFile
from driftguard.storage.places import Place

_STEP = re.compile(r"([^=]+?)(?:=|%3D)(.*)", re.DOTALL)  # the latter in a web server's index
_NULL = "__HIVE_DEFAULT_PARTITION__"
_TIME_NAMES = ("timestamp", "datetime", "date", "dt", "ds", "eventdate", "capturedate")


@dataclass(frozen=True)
class Partition:
    cells: Mapping[str, str | None] = field(default_factory=dict)
    lake: Place | None = None  # the folder above the first partition

    @classmethod
    def of(cls, file: ListedFile) -> Self:
        """From below the folder that was listed, and from its own name if that is a partition."""
        steps = file.name.split("/")[:-1]
        listed = len(steps) - file.relative.count("/")
        start = listed - len([*takewhile(_STEP.fullmatch, reversed(steps[:listed]))])
        found = {at: m for at in range(start, len(steps)) if (m := _STEP.fullmatch(steps[at]))}
        if not found:
            return cls()
        lake = file.place.parent
        for _ in steps[min(found) :]:
            lake = lake.parent
        values = {unquote(match[1]): unquote(match[2]) for match in found.values()}
        return cls({name: None if v in ("", _NULL) else v for name, v in values.items()}, lake)

    @cached_property
    def segment(self) -> str | None:
        return self._cell("segment")

    @cached_property
    def day(self) -> str | None:
        year, month, day = map(self._cell, ("year", "month", "day"))
        if year and month and day:
            return f"{year}-{month:0>2}-{day:0>2}"
        return self._cell(*_TIME_NAMES) or (day if day and len(day) > 2 else None)

    @cached_property
    def time(self) -> datetime | None:
        if self.day is None:
            return None
        hour, minute = self._cell("hour", "hr"), self._cell("minute") or "0"
        text = f"{self.day} {hour:0>2}:{minute:0>2}" if hour else self.day
        try:
            return TimeColumn(tuple).parse(text)
        except ValueError as error:
            warn(f"The partition {text!r} {error}, so it gives its rows no time.")
            return None

    def _cell(self, *names: str) -> str | None:
        return self.cells.get(find_column(self.cells, names))
