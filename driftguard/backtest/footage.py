"""A source's images in the order in which they were taken, and no more than can be afforded."""

import io
import math
from collections.abc import Iterable, Sequence, Sized
from dataclasses import dataclass, replace
from datetime import timedelta
from itertools import islice

from PIL import Image

from driftguard.backtest.findings import Frame
from driftguard.backtest.progress import Track
from driftguard.backtest.request import Request, zone_named
from driftguard.errors import DriftguardError
from driftguard.features.scores import Scores
from driftguard.features.settings import Settings, decoded
from driftguard.features.views import without_areas
from driftguard.images.capture_times import CaptureTimes
from driftguard.images.containers.container import Options
from driftguard.images.decoding.reading import reading_of
from driftguard.images.finding import source_for
from driftguard.images.frame_names import fragment
from driftguard.images.item import Item, Skipped, UnreadableImage
from driftguard.reference.reference import Reference
from driftguard.rendering.wording import file_name

LEAST_TIMED_SHARE = 0.9  # with fewer capture times than this, the names give the order
IMAGES_PER_STEP = 256
PICTURE_SIDE = 320


@dataclass(frozen=True)
class Footage:
    items: Sequence[Item]
    n_found: int
    step: int  # of every so many images, one was kept
    n_untimed: int

    @classmethod
    def of(cls, request: Request) -> "Footage":
        source = source_for(
            request.source, roles=request.roles, options=Options(request.frame_rate)
        )
        found, times = source.kept(), capture_times_of(request)
        if request.since or request.until:
            found = _within_span(times.added_to(found), request)
        found = found if isinstance(found, Sized) else [*found]
        step = max(1, math.ceil(len(found) / request.max_images))
        kept = islice(found, 0, None, step)
        items = [*times.added_to(map(_alone, kept) if step > 1 else kept)]
        untimed = sum(item.time is None for item in items)
        return cls(_in_order(items, untimed), len(found), step, untimed)

    @property
    def timed(self) -> bool:
        return bool(self.items) and self.items[0].time is not None

    @property
    def has_pixels(self) -> bool:
        return not any(item.scored for item in self.items)

    def images_within(self, duration: timedelta) -> int:
        """From the start; 0 without capture times."""
        times = [item.time for item in self.items if item.time]
        return sum(time - times[0] < duration for time in times)


@dataclass(frozen=True)
class Scored:
    """The images to replay, each with its row of scores."""

    items: Sequence[Item]
    scores: Scores
    settings: Settings
    skipped: Sequence[Skipped]
    n_in_reference: int  # and so left out

    @classmethod
    def of(
        cls, items: Sequence[Item], reference: Reference, keep_pixels: bool, track: Track
    ) -> "Scored":
        readable: list[Item] = []
        parts = []
        for start in track(range(0, len(items), IMAGES_PER_STEP), f"Scoring {len(items):,} images"):
            batch = items[start : start + IMAGES_PER_STEP]
            parts.append(reference.score(batch).without_pixels())
            readable += [item for at, item in enumerate(batch) if at not in parts[-1].skipped_at]
        scores, known = Scores.concat(parts), set(_identities(reference.scores))
        new = [row for row, identity in enumerate(_identities(scores)) if identity not in known]
        return cls(
            [readable[row] for row in new],
            scores[new],
            reference.settings if keep_pixels else replace(reference.settings, keep_pixels=False),
            scores.skipped,
            len(scores) - len(new),
        )

    def pixels(self, item: Item) -> Image.Image:
        return decoded(item.read(), self.settings)

    def pictures(self, items: Sequence[Item]) -> tuple[bytes, ...]:
        """Small JPEG files; none where pixels are private, or if an image has gone since."""
        try:
            images = [self.pixels(item) for item in items if self.settings.keep_pixels]
        except UnreadableImage:
            return ()
        is_private = any(reading_of(image).is_private for image in images)
        return () if is_private else tuple(map(self._picture, images))

    def _picture(self, whole: Image.Image) -> bytes:
        image = without_areas(whole, self.settings.ignore).copy()
        image.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
        file = io.BytesIO()
        image.save(file, "JPEG", quality=80, comment=b"")
        return file.getvalue()


def capture_times_of(request: Request) -> CaptureTimes:
    return CaptureTimes(request.capture_time, zone_named(request.timezone))


def frame_of(item: Item) -> Frame:
    offset = "" if item.offset is None else fragment(item.offset)
    return Frame(item.relative + offset if item.relative else item.name, item.time)


def _identities(scores: Scores) -> Iterable[tuple[str, int]]:
    """With the name, since a feed that froze on the reference's last frame is to be replayed."""
    return zip(map(file_name, scores.names), scores.table.values("digest"), strict=True)


def _within_span(items: Iterable[Item], request: Request) -> list[Item]:
    since, until = request.since, request.until
    within, any_timed = [], False
    for item in items:
        if time := item.time:
            any_timed = True
            if not ((since and time < since) or (until and time >= until)):
                within.append(item)
    if not any_timed:
        raise DriftguardError(
            "--from and --to need capture times, and none was found. For names of another form, "
            "give --capture-time a pattern such as '%y%m%d_%H%M%S'."
        )
    return within


def _alone(item: Item) -> Item:
    return replace(item, scored=item.scored.alone()) if item.scored else item


def _in_order(items: list[Item], untimed: int) -> list[Item]:
    times = [item.time for item in items]
    if not any(times) or untimed > (1 - LEAST_TIMED_SHARE) * len(items):
        return [replace(item, time=None) for item in items]
    # An image without a time stays behind its neighbour.
    time, timed = next(filter(None, times)), []
    for item in items:
        time = item.time or time
        timed.append(replace(item, time=time))
    return sorted(timed, key=lambda item: item.time or 0)
