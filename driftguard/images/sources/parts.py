"""Sources that are made of parts: files that each hold the scores of many images."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import islice

from driftguard.errors import warn
from driftguard.images.file_reader import MISSING, FileReader
from driftguard.images.item import UnreadableImage
from driftguard.images.limits import MAX_FILE_BYTES
from driftguard.images.sources.score_file import LaterFormat, images_in
from driftguard.images.sources.source import Bookmarks, Listed, Opened, Part, Source
from driftguard.storage.errors import UnusableFile, reaching
from driftguard.storage.listing import Filter, Gap, ListedFile
from driftguard.storage.places import PARALLEL_DOWNLOADS

_SMALL_BYTES = 4 * 2**20  # larger files are not downloaded side by side


class Parted(Source):
    @abstractmethod
    def files(self, bookmarks: Bookmarks | None = None) -> Iterable[ListedFile]:
        """Those that are of no interest to `bookmarks` may be left out."""

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        return (opened.listed for part in self.parts(self.files()) for opened in part.images)

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        for part in self._read(bookmarks.unread(self.files(bookmarks))):
            bookmarks.note(part)
            yield from (opened.listed for opened in part.images)

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        keys = {listed.key for listed in wanted}
        files = {listed.part.relative: listed.part for listed in wanted if listed.part}
        for part in self._read(files.values()):
            yield from (opened for opened in part.images if opened.listed.key in keys)

    def parts(self, files: Iterable[ListedFile]) -> Iterator[Part]:
        """With a warning, at the end, of what is missing from them."""
        problems, dropped = [], 0
        for part in self._read(files):
            problems += [str(part.problem)] if part.problem else []
            dropped += sum(part.dropped.values())
            yield part
        if problems:
            others = f" So were {len(problems) - 1:,} more files." if problems[1:] else ""
            warn(f"{problems[0]}{others}")
        if dropped:
            warn(f"{dropped:,} images that were logged are missing from the spool.")

    def part_of(self, file: ListedFile, content: bytes) -> Part:
        return Part(file, images_in(file, content))

    def lost_with(self, file: ListedFile) -> dict[str, int]:
        """The images of a damaged file, if their number is known."""
        return {}

    def _read(self, files: Iterable[ListedFile]) -> Iterator[Part]:
        remaining = iter(files)
        while some := list(islice(remaining, PARALLEL_DOWNLOADS)):
            if all(file.place.remote and file.size < _SMALL_BYTES for file in some):
                with ThreadPoolExecutor(len(some)) as pool:
                    yield from filter(None, pool.map(self._read_one, some))
            else:
                yield from filter(None, map(self._read_one, some))

    def _read_one(self, file: ListedFile) -> Part | None:
        try:
            return self.part_of(file, _content_of(file))
        except UnusableFile as reason:
            if str(reason) == MISSING and not file.place.details():
                return None  # pruned since it was listed
            problem = Gap(file.name, file.relative, str(reason))
            if isinstance(reason, LaterFormat | UnreadableImage):  # the last, as for a permission
                return Part(file, problem=problem, try_again=True)
            return Part(file, problem=problem, dropped=self.lost_with(file))


def _content_of(file: ListedFile) -> bytes:
    if file.size <= MAX_FILE_BYTES:
        return FileReader(file.place, file.size)()
    with reaching(file.name):  # that limit is for one image
        return bytes(file.place.filesystem.cat_file(file.place.path))
