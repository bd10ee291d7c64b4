"""What a monitor knows about a window beyond its result."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, tzinfo
from typing import Any

from driftguard.impact.impact import Impact
from driftguard.rendering.verdict import Severity, Status, Verdict


@dataclass(frozen=True)
class HarmEpisode:
    """A monitor holds the model to be hurt, which one window's result need not show."""

    began: bool  # with this window
    pooled: Impact | None  # of the latest windows together, where it took them to prove it

    @classmethod
    def from_dict(cls, stored: dict[str, Any]) -> "HarmEpisode":
        return cls(stored["began"], stored["pooled"] and Impact(**stored["pooled"]))


@dataclass(frozen=True)
class HeldOpen:
    """Earlier windows hold an incident open, which this one's result does not show."""

    severity: Severity
    title: str | None  # the incident's
    seen_in: int | None  # the latest window that showed it
    calm_windows: int  # in a row, this one too
    calm_needed: int
    faint: bool  # it shows in no window by itself, so calm ones alone do not end it


@dataclass(frozen=True)
class Latecomer:
    """A skipped file from before the window that lists it."""

    time: datetime
    window: int | None  # that holds the images of that time


@dataclass(frozen=True)
class WindowSummary:
    segment: str | None
    end: datetime  # aware
    status: Status
    severity: Severity
    effect: float
    net_effect: float
    kl: float
    kl_threshold: float | None  # None when the data are insufficient
    p_value: float
    n_images: int
    n_skipped: int
    cause: str | None  # the likeliest cause's kind
    impact: Impact | None = None
    harm: HarmEpisode | None = None
    measured_accuracy: float | None = None  # by late labels
    n_labelled: int = 0
    alerting: bool = False

    @property
    def harmful(self) -> bool:
        return self.impact is not None and self.impact.harmful


@dataclass(frozen=True)
class SegmentSummary:
    """As the console gives it, so an incident counts whichever window opened it."""

    name: str | None
    state: str  # a key of the fleet's STATE_NAMES
    state_name: str
    cause: str
    window: WindowSummary | None  # the latest


@dataclass(frozen=True)
class MonitorContext:
    monitor: str
    segment: str | None
    window_id: str  # unique within the monitor, across its segments
    start: datetime  # aware
    end: datetime
    reference_version: int
    history: Sequence[WindowSummary]  # this segment's recent windows, oldest first, this one too
    segments: Sequence[SegmentSummary]  # worst first
    surveyed: datetime  # when the segments were in those states
    drift_started: datetime | None
    alerting: bool  # an incident is open
    harm: HarmEpisode | None = None
    pooled: Verdict | None = None  # of the latest windows together, if that raised the alert
    held_open: HeldOpen | None = None
    latecomers: Mapping[str, Latecomer] = field(default_factory=dict)  # by name
    zone: tzinfo = UTC
