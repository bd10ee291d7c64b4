"""A live camera, sampled whenever it is read."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime

from driftguard.errors import DriftguardError
from driftguard.images.cameras import rtsp, snapshots
from driftguard.images.cameras.addresses import Address, IsAPage, Silent
from driftguard.images.containers.readers import Held, held_bytes, read_now
from driftguard.images.containers.scratch import Scratch
from driftguard.images.item import Item
from driftguard.images.sources.folders import Folder
from driftguard.images.sources.source import Bookmarks, Listed, Opened, Source, key_of
from driftguard.storage.errors import StorageUnavailable
from driftguard.storage.listing import Filter
from driftguard.storage.names import public_name

FRAMES_PER_PASS, FRAMES_PER_BATCH = 1, 50


class Camera(Source):
    live = True

    def __init__(self, location: str) -> None:
        super().__init__(location)
        self._address = Address.of(location)
        self._sampled: dict[bytes, Item] = {}

    @staticmethod
    def accepts(location: str) -> bool:
        return location.lower().startswith(("rtsp://", "rtsps://"))

    def images(self) -> Iterable[Item]:
        try:
            yield from self._sample(self.options.frames or FRAMES_PER_BATCH)
        except (Silent, IsAPage) as reason:
            raise StorageUnavailable(self._gives_nothing(reason)) from None

    def kept(self) -> Iterable[Item]:
        raise DriftguardError(
            f"{self._address.name} is live, and has no past. Record it, and name the clips."
        )

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        return self._noted(self.images())

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        try:
            yield from self._noted(self._sample(self.options.frames or FRAMES_PER_PASS))
        except Silent as reason:
            self.on_note(self._gives_nothing(reason))
        except IsAPage as reason:  # perhaps a web server's list of a folder
            listed = None
            # A folder's names and messages would show a password that stands in the path.
            if public_name(self.location).lower() == self._address.name.lower():
                for listed in Folder(self.location).like(self).news(enter, bookmarks):
                    if listed.name != self._address.name:
                        yield listed
            if listed is None or listed.name == self._address.name:
                self.on_note(self._gives_nothing(reason))

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        if wanted and not wanted[0].fleeting:
            yield from Folder(self.location).like(self).open(wanted)
            return
        for listed in wanted:
            held = read_now(self._sampled[listed.key].read)
            yield Opened(listed, Item(listed.name, held), held_bytes(held))

    def _sample(self, count: int) -> Iterator[Item]:
        address, step = self._address, self.options.seconds_per_frame
        sample = rtsp.frames if self.accepts(self.location) else snapshots.pictures
        for content in sample(address, count, step):
            time = datetime.now(UTC)
            name = f"{address.name}#{time:%Y%m%dT%H%M%S.%fZ}"
            yield Item(name, Held(content), time=time, relative=address.path)

    def _noted(self, items: Iterable[Item]) -> Iterator[Listed]:
        scratch = Scratch()
        self._sampled.clear()
        for item in items:
            key = key_of("live", item.name)
            self._sampled[key] = Item(item.name, scratch.keep(item.read))
            yield Listed(key, item.name, item.relative, item.time, fleeting=True)

    def _gives_nothing(self, reason: Exception) -> str:
        return f"The camera {self._address.name} gives no picture: {reason}."


def may_be_a_snapshot(location: str) -> bool:
    """Unless it is written as a folder or a glob."""
    path = location.partition("?")[0]
    is_web = location.lower().startswith(("http://", "https://"))
    return is_web and not (path.endswith("/") and path == location) and "*" not in path
