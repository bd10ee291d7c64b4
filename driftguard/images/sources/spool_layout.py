"""Where things lie in a spool. docs/recorder.md describes the format, which can never change."""

import re
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from driftguard.errors import DriftguardError
from driftguard.storage.listing import Filter, ListedFile, OnGap, list_files
from driftguard.storage.places import Place

FORMAT_VERSION = 1
MARKER = "driftguard-spool.json"
SCORES, DROPS = ".parquet", ".dropped.json"

_NAME = re.compile(
    r"\d{4}-\d\d-\d\d/\d\d/(?P<time>\d{8}T\d{12}Z)-(?P<writer>[0-9a-f]+)-(?P<number>\d+)"
    r"-(?P<count>\d+)(?P<suffix>\.parquet|\.dropped\.json)"
)
_FOLDER = re.compile(r"(\d{4}-\d\d-\d\d)(?:/(\d\d))?")


class PartName(NamedTuple):
    time: datetime  # by the writer's clock, when the first of its images was logged
    writer: str
    number: int
    n_images: int
    suffix: str

    @classmethod
    def of(cls, relative: str) -> "PartName | None":
        """None for a file that no Recorder wrote."""
        with suppress(ValueError):
            if match := _NAME.fullmatch(relative):
                time = datetime.strptime(match["time"], "%Y%m%dT%H%M%S%f%z")
                numbers = int(match["number"]), int(match["count"])
                return cls(time, match["writer"], *numbers, match["suffix"])
        return None

    @property
    def relative(self) -> str:
        stamp = f"{self.time.astimezone(UTC):%Y-%m-%d/%H/%Y%m%dT%H%M%S%fZ}"
        return f"{stamp}-{self.writer}-{self.number}-{self.n_images}{self.suffix}"


def is_marked(spool: Place) -> bool:
    """False too where the store does not say. Listing it then tells what is wrong."""
    with suppress(DriftguardError):
        return (spool / MARKER).details() is not None
    return False


def list_parts(
    location: str,
    since: datetime | None = None,
    until: datetime | None = None,
    *,
    also: Filter | None = None,
    on_gap: OnGap | None = None,
) -> Iterator[ListedFile]:
    """Oldest first, from the hours that touch the span, and from the folders of `also`."""

    def enter(folder: str) -> bool:
        if not (span := _span(folder)):
            return False
        if also and also(folder):
            return True
        return not ((since and span[1] <= since) or (until and span[0] >= until))

    files = list_files(location, (SCORES, DROPS), enter, on_gap=on_gap)
    return (file for file in files if file.relative.count("/") == 2)


def _span(folder: str) -> tuple[datetime, datetime] | None:
    with suppress(ValueError, OverflowError):
        if match := _FOLDER.fullmatch(folder):
            start = datetime.fromisoformat(f"{match[1]}T{match[2] or '00'}:00Z")
            return start, start + timedelta(hours=1 if match[2] else 24)
    return None
