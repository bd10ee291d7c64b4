"""Giving the images of a new reference the times at which they were taken."""

from collections.abc import Iterable, Iterator, Sized
from typing import Any

from driftguard.errors import warn
from driftguard.features.scores import Scores
from driftguard.images.capture_times import CaptureTimes
from driftguard.images.finding import find_images
from driftguard.images.item import Item
from driftguard.images.sources.source import Counted


def with_capture_times(images: Any, setting: bool | str) -> Scores | Iterable[Item]:
    capture_times = CaptureTimes(setting)
    if isinstance(images, Scores):  # their files may be gone, so only names are read
        named = capture_times.in_names(images.names)
        known = images.table.values("time")
        times = [time or before for time, before in zip(named, known, strict=True)]
        _warn_of([name for name, time in zip(images.names, times, strict=True) if not time])
        return images.with_column("time", times)
    found = find_images(images)

    def timed() -> Iterator[Item]:
        untimed = []
        for item in capture_times.added_to(found):
            untimed += [] if item.time else [item.name]
            yield item
        _warn_of(untimed)

    return Counted(timed, len(found)) if isinstance(found, Sized) else timed()


def _warn_of(untimed: list[str]) -> None:
    if untimed:
        warn(
            f"No capture time was found for {len(untimed):,} of the images, such as {untimed[0]}. "
            "Unless all have one, they stay in the order given. For names of another form, "
            'give a pattern such as "%y%m%d_%H%M%S".'
        )
