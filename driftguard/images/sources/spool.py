"""What Recorders have written."""

import heapq
import json
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from datetime import datetime, timedelta
from itertools import count

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.sources import spool_layout as layout
from driftguard.images.sources.parts import Parted
from driftguard.images.sources.score_file import require_known_format
from driftguard.images.sources.source import Bookmarks, Counted, Listed, Part
from driftguard.images.sources.spool_layout import PartName
from driftguard.storage.errors import UnusableFile
from driftguard.storage.listing import Filter, ListedFile
from driftguard.storage.places import Place

_LONGEST_PART = timedelta(hours=1)  # seconds as a rule, but scoring may have fallen behind


class Spool(Parted):
    dated = True

    @staticmethod
    def accepts(location: str) -> bool:
        if not location.strip() or location.startswith(("http://", "https://")):
            return False
        with suppress(DriftguardError):
            place = Place.at(location)
            # Only its name tells a spool that is yet to be made from a mistyped folder.
            is_named_so = place.name.lower().endswith("spool") and not {*"*?["} & {*place.name}
            return layout.is_marked(place) or (is_named_so and not place.details())
        return False

    def files(self, bookmarks: Bookmarks | None = None) -> Iterator[ListedFile]:
        if not (bookmarks and bookmarks.since):
            return layout.list_parts(self.location, on_gap=self.on_gap)
        since = bookmarks.since - _LONGEST_PART
        return layout.list_parts(self.location, since, also=bookmarks.revisits, on_gap=self.on_gap)

    def images(self) -> Iterable[Item]:
        files = [*self.files()]
        names = filter(None, (PartName.of(file.relative) for file in files))
        total = sum(name.n_images for name in names if name.suffix == layout.SCORES)
        return Counted(lambda: self._in_time_order(files), total)

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        return super().news(enter, bookmarks) if Place.at(self.location).details() else iter(())

    def part_of(self, file: ListedFile, content: bytes) -> Part:
        if not (name := PartName.of(file.relative)):
            raise UnusableFile("no Recorder wrote it")
        if name.suffix == layout.SCORES:
            return super().part_of(file, content)
        try:
            note = json.loads(content)
            require_known_format(note["format"], layout.FORMAT_VERSION)
            return Part(file, dropped={why: int(n) for why, n in note["dropped"].items()})
        except (AttributeError, KeyError, TypeError, ValueError, OverflowError):
            raise UnusableFile("it is damaged") from None

    def lost_with(self, file: ListedFile) -> dict[str, int]:
        name = PartName.of(file.relative)
        return {"a part of the spool is damaged": name.n_images} if name else {}

    def _in_time_order(self, files: Sequence[ListedFile]) -> Iterator[Item]:
        """The parts of several writers overlap. Each is named after its earliest image."""
        waiting: list[tuple[datetime, int, Item]] = []
        arrival = count()
        for part in self.parts(files):
            if name := PartName.of(part.file.relative):
                while waiting and waiting[0][0] < name.time:
                    yield heapq.heappop(waiting)[-1]
                for _, item, _ in part.images:
                    heapq.heappush(waiting, (item.time or name.time, next(arrival), item))
        yield from (item for *_, item in sorted(waiting))
