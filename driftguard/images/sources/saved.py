"""Files that `Scores.save` wrote: one, a glob of them, or a folder of them."""

from collections.abc import Iterable, Iterator, Sequence, Sized
from contextlib import suppress
from itertools import islice

from driftguard.errors import DriftguardError
from driftguard.images.item import Item
from driftguard.images.sources.columns import Named
from driftguard.images.sources.files import Files
from driftguard.images.sources.lakes import Lake
from driftguard.images.sources.parts import Parted
from driftguard.images.sources.row_keys import ListedRow
from driftguard.images.sources.score_file import holds_scores
from driftguard.images.sources.source import Bookmarks, Listed, Opened, Source
from driftguard.images.sources.table_files import PARQUET_SUFFIXES
from driftguard.images.sources.tables import NONE_NAMED
from driftguard.storage.errors import NoSuchFile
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
    """Scores and tables are sought only where no image is found, so a bucket is listed once."""

    def __init__(self, location: str, named: Named = NONE_NAMED) -> None:
        super().__init__(location)
        self._lake = Lake(location, named)

    def images(self) -> Iterable[Item]:
        images = super().images()
        assert isinstance(images, Sized)
        return other.images() if not len(images) and (other := self._instead()) else images

    def listing(self, enter: Filter | None = None) -> Iterator[Listed]:
        return self._listing(enter, None)

    def news(self, enter: Filter | None, bookmarks: Bookmarks) -> Iterator[Listed]:
        return self._listing(enter, bookmarks)

    def open(self, wanted: Sequence[Listed]) -> Iterator[Opened]:
        yield from self._lake.open([each for each in wanted if isinstance(each, ListedRow)])
        wanted = [each for each in wanted if not isinstance(each, ListedRow)]
        are_scores = any(listed.part for listed in wanted)
        yield from _InFolder(self.location).open(wanted) if are_scores else super().open(wanted)

    def _listing(self, enter: Filter | None, bookmarks: Bookmarks | None) -> Iterator[Listed]:
        listed = None
        for listed in super().listing(enter):
            yield listed
        if listed is None and (other := self._instead(enter, bookmarks)):
            yield from other.news(enter, bookmarks) if bookmarks else other.listing(enter)
        elif (
            listed and bookmarks and bookmarks.has_adopted([Lake.kind]) and self._lake.files(enter)
        ):
            self.on_note(
                f"The source now holds images, such as {listed.name}, so its tables are ignored. "
                "Move the images out to have the tables read again."
            )

    def _instead(
        self, enter: Filter | None = None, bookmarks: Bookmarks | None = None
    ) -> Source | None:
        if enter is None and (scores := _InFolder(self.location)).found():
            return scores
        self._lake.on_gap = self.on_gap
        return self._lake if self._lake.found(enter, bookmarks) else None


def is_lake(location: str) -> bool:
    """Whether the folder holds tables, and neither images nor scores."""
    lake = Lake(location)
    with suppress(NoSuchFile):
        return not (lake.holds_image_files() or _InFolder(location).found()) and bool(lake.files())
    return False
