"""Files that `Scores.save` wrote: one, a glob of them, or a folder of them."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from itertools import islice

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.sources.files import Files
from driftguard.images.sources.parts import Parted
from driftguard.images.sources.score_file import holds_scores
from driftguard.images.sources.source import Bookmarks, Listed, Opened
from driftguard.images.sources.table_files import PARQUET_SUFFIXES
from driftguard.storage.listing import Filter, ListedFile, list_files
from driftguard.storage.names import public_name

_FILES_TRIED = 10  # for one that is not damaged


class SavedScores(Parted):
    @staticmethod
    def accepts(location: str) -> bool:
        named_so = public_name(location).rstrip("/").lower().endswith(PARQUET_SUFFIXES)
        scores = SavedScores(location)
        scores.on_gap = lambda gap: None  # reading it tells of that
        return named_so and scores.found()

    def found(self) -> bool:
        with suppress(DriftguardError):  # reading it as another kind says what is wrong
            for file in islice(self.files(), _FILES_TRIED):
                if (answer := holds_scores(file.place)) is not None:
                    return answer
        return False

    def files(self, bookmarks: Bookmarks | None = None) -> Iterator[ListedFile]:
        return list_files(self.location, PARQUET_SUFFIXES, on_gap=self.on_gap, once=True)

    def images(self) -> Iterable[Item]:
        return (opened.item for part in self.parts(self.files()) for opened in part.images)


class _InFolder(SavedScores):
    def files(self, bookmarks: Bookmarks | None = None) -> Iterator[ListedFile]:
        """Not those below it, where a monitor may keep the scores of its own windows."""
        files = list_files(self.location, PARQUET_SUFFIXES, lambda folder: False, once=True)
        return (file for file in files if file.name.lower().endswith(PARQUET_SUFFIXES))


class FilesOrScores(Files):
    """Scores are looked for only where no image is found, so a large bucket is listed once."""

    def images(self) -> Iterable[Item]:
        images = super().images()
        assert isinstance(images, Sized)
        return scores.images() if not len(images) and (scores := self._scores()) else images

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        return self._listing(enter, None)

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        return self._listing(enter, bookmarks)

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        are_scores = any(listed.part for listed in wanted)
        return _InFolder(self.location).open(wanted) if are_scores else super().open(wanted)

    def _listing(self, enter: Filter | None, bookmarks: Bookmarks | None) -> Iterator[Listed]:
        listed = None
        for listed in super().listing(enter):
            yield listed
        if listed is None and enter is None and (scores := self._scores()):
            yield from scores.news(None, bookmarks) if bookmarks else scores.listing()

    def _scores(self) -> SavedScores | None:
        scores = _InFolder(self.location)
        return scores if scores.found() else None
