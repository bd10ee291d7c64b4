"""Old date folders that the next pass must list all the same, as something in them is untaken."""

from collections.abc import Collection, Iterable, Iterator

from driftguard.images.capture_times import folder_of
from driftguard.monitoring.sources.arrivals import Arrival
from driftguard.storage.listing import Gap


class Revisits:
    def __init__(self, folders: Collection[str]) -> None:
        """One that ends with a slash was not listed, so all below it is wanted too."""
        self._on_the_way = {step for folder in folders for step in _way_to(folder.rstrip("/"))}
        self._whole = {folder.rstrip("/") for folder in folders if folder.endswith("/")}

    def __call__(self, folder: str) -> bool:
        return folder in self._on_the_way or not self._whole.isdisjoint(_way_to(folder))


def folders_to_revisit(untaken: Iterable[Arrival], gaps: Iterable[Gap]) -> list[str]:
    paths = [(arrival.listed.part or arrival.listed).relative for arrival in untaken]
    paths += [gap.relative for gap in gaps]
    return sorted({path if path.endswith("/") else folder_of(path) for path in paths} - {""})


def _way_to(folder: str) -> Iterator[str]:
    while folder:
        yield folder
        folder = folder_of(folder)
