"""Where a window's snapshot leads."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Links:
    report: str | None = None  # a page, a file or an object in a bucket
    # Pages of the console, where its address is known.
    incident: str | None = None
    segment: str | None = None
    fleet: str | None = None


NO_LINKS = Links()
