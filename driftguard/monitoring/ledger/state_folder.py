"""Where a monitor's files lie within the state folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING
from urllib.parse import quote

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config
from driftguard.storage.names import is_url, public_name
from driftguard.storage.places import Place

if TYPE_CHECKING:
    from driftguard.features.scores import Scores


@dataclass(frozen=True)
class StateFolder:
    config: Config
    monitor: str

    def reference(self, sha256: str) -> str:
        return f"{self.config.state}/references/{sha256}.ref"

    def scores(self, window: int) -> str:
        return f"{self.config.state}/scores/{self.monitor}/{window:06}.parquet"

    def read_scores(self, window: int) -> "Scores | None":
        """None if they are gone or damaged, which must not hold up later windows."""
        from driftguard.features.scores import Scores

        try:
            return Scores.load(self.scores(window))
        except ConnectionError:
            raise
        except DriftguardError:
            return None

    def report(self, window: int) -> str:
        return f"{self.config.state}/reports/{self.monitor}/{window:06}.html"

    def report_link(self, window: int) -> str:
        if base := self.config.report_url:
            return f"{base.rstrip('/')}/{quote(self.monitor)}/{window:06}.html"
        report = self.report(window)
        return public_name(report) if is_url(report) else Path(report).as_uri()


def exists(location: str) -> bool:
    return Place.at(location).details() is not None


def remove(location: str) -> None:
    place = Place.at(location)
    with suppress(FileNotFoundError):
        place.filesystem.rm_file(place.path)
