"""The reference of a backtest: the footage's first stretch, or one that is given."""

import warnings
from collections.abc import Callable, Iterable, Sequence
from datetime import timedelta
from functools import partial

from driftguard.backtest.footage import Footage, capture_times_of
from driftguard.backtest.progress import Track, in_one_step
from driftguard.backtest.request import SHORTEST_REFERENCE, Request
from driftguard.errors import DriftguardWarning
from driftguard.features.settings import Settings
from driftguard.images.containers.container import Options
from driftguard.images.item import Item
from driftguard.images.sources.kinds import source_at
from driftguard.reference.opening import open_reference
from driftguard.reference.reference import Reference

REFERENCE_LENGTH = 600
LONGEST_FIRST_DAY = 3000


class References:
    def __init__(self, request: Request, track: Track) -> None:
        self._request, self._track = request, track
        self.file: str | None = None  # from which the given one was loaded

    def given(self, location: str) -> Reference:
        request, self.file = self._request, location

        def find(images: str) -> Iterable[Item]:
            self.file = None
            source = source_at(images, request.roles, Options(request.frame_rate))
            return capture_times_of(request).added_to(source.images())

        opened = partial(
            open_reference,
            find=find,
            device=request.device,
            reading=request.reading,
            ordered=request.ordered,
        )
        return self._quietly("Reading the reference", partial(opened, location))

    def built(self, items: Sequence[Item]) -> Reference:
        request = self._request
        settings = Settings(
            device=request.device, keep_pixels=request.keep_pixels, **request.reading
        )
        build = partial(Reference.build, items, settings=settings, ordered=request.ordered)
        return self._quietly(f"Learning from the first {len(items):,} images", build)

    def _quietly(self, description: str, make: Callable[[], Reference]) -> Reference:
        """A build warns of how `check` would fare. The findings say how a monitor would."""
        with warnings.catch_warnings(action="ignore", category=DriftguardWarning):
            return in_one_step(self._track, description, make)


def first_stretch(footage: Footage) -> int:
    """A whole day where there are days, since a reference should know the night too."""
    half, day = len(footage.items) // 2, footage.images_within(timedelta(days=1))
    wanted = max(REFERENCE_LENGTH, day if day <= min(half, LONGEST_FIRST_DAY) else 0)
    return max(SHORTEST_REFERENCE, min(wanted, half))
