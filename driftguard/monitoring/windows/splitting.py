"""Which images share a window, and which of them a sample keeps."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

GIVEN_UP = ", for a week"  # ends the problem of a file that never could be opened

_EPOCH = datetime(1970, 1, 5, tzinfo=UTC)  # a Monday, so that weeks begin on one


@dataclass(frozen=True, slots=True)
class Entry:
    """An image that has no window yet."""

    key: bytes
    time: datetime
    name: str
    id: int | None = None  # none until it is in the ledger
    chunk: int | None = None
    chunk_row: int | None = None
    problem: str | None = None


@dataclass(frozen=True)
class Window:
    entries: Sequence[Entry]
    start: datetime
    end: datetime
    full: bool  # by count; whether a duration has passed is for the caller's clock to say


def split_into_windows(
    entries: Sequence[Entry], size: int | timedelta, closed_until: datetime | None = None
) -> list[Window]:
    """Put each entry in exactly one window. Entries of the same time keep their order."""
    entries = sorted(entries, key=lambda entry: entry.time)
    if isinstance(size, int):
        return _by_count(entries, size)
    return _by_duration(entries, size, closed_until)


def _by_count(entries: Sequence[Entry], size: int) -> list[Window]:
    windows: list[Window] = []
    members: list[Entry] = []
    readable = 0
    for position, entry in enumerate(entries, start=1):
        members.append(entry)
        readable += entry.problem is None
        if readable == size or position == len(entries):
            # A skipped file joins late, after it has settled, and should not stretch the window.
            times = [member.time for member in members if member.problem is None] or [entry.time]
            windows.append(Window(members, min(times), max(times), full=readable == size))
            members, readable = [], 0
    return windows


def _by_duration(
    entries: Sequence[Entry], size: timedelta, closed_until: datetime | None
) -> list[Window]:
    """A late image, whose own period is closed, joins the next window that has images."""
    periods: dict[datetime, list[Entry]] = defaultdict(list)
    late = []
    for entry in entries:
        if closed_until and entry.time < closed_until:
            late.append(entry)
        else:
            periods[_period_start(entry.time, size)].append(entry)
    if late and closed_until:
        periods[min(periods, default=_period_start(closed_until, size))][:0] = late
    return [Window(members, start, start + size, full=False) for start, members in periods.items()]


def _period_start(time: datetime, size: timedelta) -> datetime:
    return _EPOCH + (time - _EPOCH) // size * size


def sample(entries: Iterable[Entry], size: int | None) -> list[Entry]:
    """The entries with the smallest keys, in their order.

    Keys are hashes, so this is a uniform sample, and the same however passes divide a window.
    """
    entries = list(entries)
    if size is None:
        return entries
    chosen = set(heapq.nsmallest(size, (entry.key for entry in entries)))
    return [entry for entry in entries if entry.key in chosen]


def unreadable_share(entries: Iterable[Entry], size: int | None) -> float:
    """Within the sample: files outside it may have been opened too, and only failures count.

    Files that were given up are a week old, and say nothing of this window.
    """
    entries = (entry for entry in entries if not (entry.problem or "").endswith(GIVEN_UP))
    opened = sample((e for e in entries if e.chunk is not None or e.problem), size)
    return sum(entry.problem is not None for entry in opened) / max(1, len(opened))
