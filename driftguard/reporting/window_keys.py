"""The keys of a monitor's snapshots.

A key is a UUID of version 8 that spells a snapshot's time, its segment, its window, whether it
estimates accuracy and whether it links to the console. A list of keys thus tells what is published,
what is old and which panels have been added, with no snapshot opened.
"""

import hashlib
import json
from collections.abc import Iterable
from datetime import UTC, datetime

from driftguard.rendering.context import MonitorContext

METADATA_FIELD = "driftguard_key"
_VARIANT, _ESTIMATED, _LINKED = 8, 1, 2  # the variant of a UUID leaves two bits of its digit free
_MOST_SECONDS_LATE = 1800  # a large fleet has more windows than the day has seconds


class Published:
    """What a project's keys tell."""

    def __init__(self, keys: Iterable[str]) -> None:
        self.segments: set[str] = set()  # each as its `segment_part`
        self.estimated_segments: set[str] = set()
        self.linked = False
        self._windows: set[str] = set()
        self._seconds: set[int] = set()
        for key in keys:
            self.add(key)

    def add(self, key: str) -> None:
        segment, variant = key[15:18] + key[20:23], int(key[19], 16)
        self.segments.add(segment)
        if variant & _ESTIMATED:
            self.estimated_segments.add(segment)
        self.linked |= bool(variant & _LINKED)
        self._windows.add(key[24:])
        self._seconds.add(_second(key))

    def has_window(self, context: MonitorContext) -> bool:
        return _window_part(context) in self._windows

    def new_key(self, context: MonitorContext, *, estimated: bool, linked: bool) -> str:
        """Its time is the first free second from the window's end.

        The UI draws snapshots of one second on top of each other, and a click opens the wrong one.
        """
        end = int(context.end.timestamp())
        free = (at for at in range(end, end + _MOST_SECONDS_LATE) if at not in self._seconds)
        time, segment = f"{max(0, next(free, end)):012x}", segment_part(context.segment)
        variant = _VARIANT | _ESTIMATED * estimated | _LINKED * linked
        middle = f"8{segment[:3]}-{variant:x}{segment[3:]}"  # the eight is the version
        return f"{time[:8]}-{time[8:]}-{middle}-{_window_part(context)}"


def is_key(text: str) -> bool:
    """Whether it is ours: Evidently gives users' own snapshots ids of version 7."""
    return len(text) == 36 and text[13:15] == "-8"


def time_of(key: str) -> datetime:
    return datetime.fromtimestamp(_second(key), UTC)


def _second(key: str) -> int:
    return int(key[:8] + key[9:13], 16)


def segment_part(segment: str | None) -> str:
    return _digest(segment)[:6]


def _window_part(context: MonitorContext) -> str:
    """With the end, since a new ledger numbers its windows from the start again."""
    return _digest([context.window_id, int(context.end.timestamp())])[:12]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
