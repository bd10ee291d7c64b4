"""Where a monitor's files lie within the state folder."""

from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from driftguard.errors import DriftguardError
from driftguard.monitoring.config.file import Config
from driftguard.monitoring.links import console_link, report_path
from driftguard.storage.names import is_url, public_name
from driftguard.storage.places import Place

if TYPE_CHECKING:
    from driftguard.features.scores import Scores

# A crop shows the same place of both images, at their own resolution.
Picture = Literal["before", "after", "before-crop", "after-crop"]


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

    def picture(self, window: int, name: Picture) -> str:
        suffix = "png" if name.endswith("crop") else "jpg"
        return f"{self.config.state}/pictures/{self.monitor}/{window:06}-{name}.{suffix}"

    def report_link(self, window: int) -> str:
        if base := self.config.report_url or console_link(self.config, "reports"):
            return f"{base.rstrip('/')}/{report_path(self.monitor, window)}"
        report = self.report(window)
        return public_name(report) if is_url(report) else Path(report).as_uri()


def exists(location: str) -> bool:
    return Place.at(location).details() is not None


def remove(location: str) -> None:
    place = Place.at(location)
    with suppress(FileNotFoundError):
        place.filesystem.rm_file(place.path)
