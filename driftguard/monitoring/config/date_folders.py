"""Reading the date from folders such as 2026/03/14, so that old ones need not be listed."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import lru_cache
from zoneinfo import ZoneInfo

from driftguard.errors import DriftguardError

_DIRECTIVES = ("%Y", "%m", "%d", "%H")


@dataclass(frozen=True)
class DateFolders:
    levels: tuple[str, ...]  # a strptime format for each level of folders, or "*" for any name

    @classmethod
    def parse(cls, text: object) -> "DateFolders":
        layout = str(text).replace("\\", "/").strip("/")
        used = tuple(directive for directive in _DIRECTIVES if directive in layout)
        if not used or used != _DIRECTIVES[: len(used)] or layout.count("%") != len(used):
            raise DriftguardError(
                f'{text!r} is not a layout such as "%Y/%m/%d" or "*/date=%Y-%m-%d/%H": '
                "it needs %Y, and may go on to %m, %d and %H"
            )
        return cls(tuple(layout.split("/")))

    def span(self, folder: str, zone: ZoneInfo) -> tuple[datetime, datetime] | None:
        """The time that a folder covers, or None if its name does not say."""
        return _span(self.levels, folder, zone)


@lru_cache(maxsize=4096)
def _span(levels: tuple[str, ...], folder: str, zone: ZoneInfo) -> tuple[datetime, datetime] | None:
    dated = [pair for pair in zip(levels, folder.split("/"), strict=False) if "%" in pair[0]]
    layout = "/".join(level for level, _ in dated)
    if "%Y" not in layout:
        return None
    try:
        start = datetime.strptime("/".join(name for _, name in dated), layout).replace(tzinfo=zone)
        if "%m" not in layout:
            end = start.replace(year=start.year + 1, month=1, day=1, hour=0)
        elif "%d" not in layout:
            end = (start + timedelta(days=31)).replace(day=1)
        else:
            end = start + timedelta(hours=1 if "%H" in layout else 24)
        return start.astimezone(UTC), end.astimezone(UTC)
    except (ValueError, OverflowError):
        return None
