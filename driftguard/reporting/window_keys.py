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


def new_key(
    context: MonitorContext, published: Iterable[str], *, estimated: bool, linked: bool
) -> str:
    """Its time is the first free second from the window's end.

    The UI draws snapshots of the same second on top of each other, and a click opens the wrong one.
    """
    taken = {_second(key) for key in published}
    second = int(context.end.timestamp())
    while second in taken:
        second += 1
    time = f"{second:012x}"
    variant = _VARIANT | _ESTIMATED * estimated | _LINKED * linked
    segment = _segment_part(context.segment, f"{variant:x}")
    return f"{time[:8]}-{time[8:]}-{segment}-{_window_part(context)}"


def is_key(text: str) -> bool:
    """Whether it is ours: Evidently gives users' own snapshots ids of version 7."""
    return len(text) == 36 and text[13:15] == "-8"


def is_of_window(key: str, context: MonitorContext) -> bool:
    return key.endswith(_window_part(context))


def is_of_segment(key: str, segment: str | None) -> bool:
    return key[14:23] == _segment_part(segment, key[19])


def has_estimate(key: str) -> bool:
    return bool(int(key[19], 16) & _ESTIMATED)


def is_linked(key: str) -> bool:
    return bool(int(key[19], 16) & _LINKED)


def time_of(key: str) -> datetime:
    return datetime.fromtimestamp(_second(key), UTC)


def _second(key: str) -> int:
    return int(key[:8] + key[9:13], 16)


def _segment_part(segment: str | None, variant: str) -> str:
    digest = _digest(segment)
    return f"8{digest[:3]}-{variant}{digest[3:6]}"  # the eight is the version


def _window_part(context: MonitorContext) -> str:
    """With the end, since a new ledger numbers its windows from the start again."""
    return _digest([context.window_id, int(context.end.timestamp())])[:12]


def _digest(value: object) -> str:
    return hashlib.sha256(json.dumps(value).encode()).hexdigest()
