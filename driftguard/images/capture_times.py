"""When images were taken, by their names or their EXIF, since copying resets a file's own time."""

from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import UTC, datetime, timedelta, tzinfo
from itertools import groupby

from driftguard.errors import DriftguardError
from driftguard.images.exif_times import time_in_exif
from driftguard.images.file_reader import FileReader
from driftguard.images.frame_names import clip_of
from driftguard.images.item import Item
from driftguard.images.name_times import TimePattern, times_in_names
from driftguard.storage.places import PARALLEL_DOWNLOADS


class CaptureTimes:
    """`setting`: True for the name or else EXIF, "name", "exif", a strptime pattern, or False."""

    def __init__(self, setting: bool | str, zone: tzinfo = UTC) -> None:
        is_pattern = isinstance(setting, str) and "%" in setting
        if not (is_pattern or isinstance(setting, bool) or setting in ("name", "exif")):
            raise DriftguardError(
                f'{setting!r} does not say where capture times are: give true, "name", "exif" '
                'or a pattern such as "%y%m%d_%H%M%S"'
            )
        self._zone = zone
        self._pattern = TimePattern(str(setting)) if is_pattern else None
        self._reads_names = is_pattern or setting in (True, "name")
        self.reads_exif = setting in (True, "exif")

    def in_names(self, paths: Sequence[str]) -> list[datetime | None]:
        if not self._reads_names:
            return [None] * len(paths)
        return [
            time
            for _, neighbours in groupby(paths, folder_of)
            for time in times_in_names([*neighbours], self._zone, self._pattern)
        ]

    def in_exif(self, items: Sequence[Item]) -> list[datetime | None]:
        if not self.reads_exif:
            return [None] * len(items)
        if not any(item.remote for item in items):
            return [time_in_exif(item, self._zone) for item in items]
        with ThreadPoolExecutor(PARALLEL_DOWNLOADS) as pool:
            return list(pool.map(lambda item: time_in_exif(item, self._zone), items))

    def added_to(self, items: Iterable[Item]) -> Iterator[Item]:
        """A time that an image has already, from a table's column, stays."""
        # Images that are held in memory go one by one, so that a generator is not drained.
        for is_file, run in groupby(items, lambda item: isinstance(item.read, FileReader)):
            if is_file:
                for _, neighbours in groupby(run, lambda item: folder_of(item.name)):
                    yield from self._timed([*neighbours])
            else:
                for item in run:
                    if item.offset is None:
                        yield from self._timed([item])
                    else:
                        named = self.of_frame(clip_of(item.name) or "", item.offset)
                        yield replace(item, time=named or item.time)

    def of_frame(self, clip: str, offset: float) -> datetime | None:
        """By its clip's name, which gives the time of the first frame."""
        (began,) = self.in_names([clip])
        return began and began + timedelta(seconds=offset)

    def _timed(self, items: list[Item]) -> Iterator[Item]:
        named = self.in_names([item.name for item in items])
        times = [item.time or time for item, time in zip(items, named, strict=True)]
        untimed = [item for item, time in zip(items, times, strict=True) if not time]
        from_exif = iter(self.in_exif(untimed))
        for item, time in zip(items, times, strict=True):
            yield replace(item, time=time or next(from_exif))


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]
