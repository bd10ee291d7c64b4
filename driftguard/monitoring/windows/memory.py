"""The earlier windows that a segment's next one is judged with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from itertools import islice, takewhile
from typing import TYPE_CHECKING, NamedTuple

from driftguard.monitoring.windows.sequential import ENOUGH_IMAGES_TOGETHER, MAX_WINDOWS_TOGETHER

if TYPE_CHECKING:
    from driftguard.features.scores import Scores

PAST_IMAGES = 600
MAX_PAST_WINDOWS = 40  # each is a file to read


class Remembered(NamedTuple):
    n_images: int
    read: Callable[[], Scores | None]  # None if they are gone


class Past(NamedTuple):
    """Oldest first. The window before is kept apart, as a fault may have begun in it unnoticed."""

    previous: Scores | None
    healthy: Scores | None
    troubled: Scores | None


@dataclass(frozen=True)
class Memory:
    """Newest first."""

    quiet: tuple[Remembered, ...] = ()  # since the last incident
    healthy: tuple[Remembered, ...] = ()  # without a fault, whatever the season
    troubled: tuple[Remembered, ...] = ()  # since the last healthy one
    latest: tuple[Remembered, ...] = ()  # whatever was found in them

    @classmethod
    def of(
        cls,
        quiet: Iterable[Remembered],
        healthy: Iterable[Remembered],
        troubled: Iterable[Remembered],
        latest: Iterable[Remembered],
    ) -> Memory:
        return cls(
            _enough(quiet, ENOUGH_IMAGES_TOGETHER, MAX_WINDOWS_TOGETHER),
            _enough_past(healthy),
            _enough_past(troubled),
            _enough(latest, ENOUGH_IMAGES_TOGETHER, MAX_WINDOWS_TOGETHER),
        )

    def after(self, scores: Scores, *, alerting: bool, healthy: bool | None) -> Memory:
        """`healthy` is None for a window without a verdict."""
        latest = Remembered(len(scores), lambda: scores)
        quiet = () if alerting else (latest, *self.quiet)
        every = (latest, *self.latest)
        if healthy is None:
            return Memory.of(quiet, self.healthy, self.troubled, every)
        if healthy:
            return Memory.of(quiet, (latest, *self.healthy), (), every)
        if self.troubled:
            return Memory.of(quiet, self.healthy, (latest, *self.troubled), every)
        return Memory.of(quiet, self.healthy[1:], (latest, *self.healthy[:1]), every)

    def latest_windows(self, count: int) -> Iterator[Scores]:
        return _read(self.latest[:count])

    def since_last_incident(self) -> Iterator[Scores]:
        return _read(self.quiet)

    def past(self) -> Past:
        if not self.troubled:
            return Past(_joined(self.healthy[:1]), _joined(self.healthy[1:]), None)
        # The oldest is from before the fault was found, and may show nothing of it.
        earlier = self.troubled[1:] if len(self.troubled) > 2 else self.troubled
        return Past(_joined(self.troubled[:1]), _joined(self.healthy), _joined(earlier))


def _joined(windows: Iterable[Remembered]) -> Scores | None:
    # They load torch, which importing a flow must not.
    from driftguard.diagnosis.camera.detector import ENOUGH_PAST
    from driftguard.features.blocks import structure

    parts = list(_read(windows))
    # Joined scores keep only the blocks that all hold, and those from before an upgrade lack one.
    outlined = list(takewhile(lambda part: structure.BLOCK.column in part.table, parts))
    parts = (outlined if sum(map(len, outlined)) >= ENOUGH_PAST else parts)[::-1]
    return parts[0].concat(parts)[-PAST_IMAGES:] if parts else None


def _enough_past(windows: Iterable[Remembered]) -> tuple[Remembered, ...]:
    remaining = iter(windows)
    return (*islice(remaining, 2), *_enough(remaining, PAST_IMAGES, MAX_PAST_WINDOWS - 2))


def _read(windows: Iterable[Remembered]) -> Iterator[Scores]:
    return filter(None, (window.read() for window in windows))


def _enough(windows: Iterable[Remembered], images: int, most: int) -> tuple[Remembered, ...]:
    kept: list[Remembered] = []
    for window in windows:
        if len(kept) == most or sum(each.n_images for each in kept) >= images:
            break
        kept.append(window)
    return tuple(kept)
