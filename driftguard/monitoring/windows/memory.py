"""The earlier windows that a segment's next one is judged with."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

from driftguard.monitoring.windows.sequential import ENOUGH_IMAGES_TOGETHER, MAX_WINDOWS_TOGETHER

if TYPE_CHECKING:
    from driftguard.features.scores import Scores

PAST_IMAGES = 600
MAX_PAST_WINDOWS = 40  # each is a file to read


class Remembered(NamedTuple):
    n_images: int
    read: Callable[[], Scores | None]  # None if they are gone


@dataclass(frozen=True)
class Memory:
    """Newest first."""

    quiet: tuple[Remembered, ...] = ()  # since the last incident
    healthy: tuple[Remembered, ...] = ()  # without a fault, whatever the season

    @classmethod
    def of(cls, quiet: Iterable[Remembered], healthy: Iterable[Remembered]) -> Memory:
        return cls(
            _enough(quiet, ENOUGH_IMAGES_TOGETHER, MAX_WINDOWS_TOGETHER),
            _enough(healthy, PAST_IMAGES, MAX_PAST_WINDOWS),
        )

    def after(self, scores: Scores, *, alerting: bool, healthy: bool) -> Memory:
        latest = Remembered(len(scores), lambda: scores)
        return Memory.of(
            () if alerting else (latest, *self.quiet),
            (latest, *self.healthy) if healthy else self.healthy,
        )

    def since_last_incident(self) -> Iterator[Scores]:
        return _read(self.quiet)

    def past(self) -> Scores | None:
        """The latest healthy frames, oldest first."""
        windows = list(_read(self.healthy))[::-1]
        return windows[0].concat(windows)[-PAST_IMAGES:] if windows else None


def _read(windows: Iterable[Remembered]) -> Iterator[Scores]:
    return filter(None, (window.read() for window in windows))


def _enough(windows: Iterable[Remembered], images: int, most: int) -> tuple[Remembered, ...]:
    kept: list[Remembered] = []
    for window in windows:
        if len(kept) == most or sum(each.n_images for each in kept) >= images:
            break
        kept.append(window)
    return tuple(kept)
