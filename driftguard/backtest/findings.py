"""What a backtest found. docs/backtest.md explains each field."""

import json
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import Literal

AlertType = Literal["page", "notice", "resolved"]


@dataclass(frozen=True)
class Frame:
    name: str
    time: datetime | None


@dataclass(frozen=True)
class Alert:
    type: AlertType
    window: int  # from 1
    first: Frame
    last: Frame
    causes: tuple[str, ...]
    message: str
    pictures: tuple[bytes, ...] = field(default=(), repr=False)  # before it, and in its window


@dataclass(frozen=True)
class FaultFinding:
    fault: str
    cause: str  # what it should be called
    tried: int
    caught: int
    named: tuple[str, ...]  # the first cause of each page
    images_to_page: int | None  # the most that it took
    seconds_to_page: float | None
    pictures: tuple[bytes, ...] = field(default=(), repr=False)


@dataclass(frozen=True)
class Trial:
    """How one choice of settings did."""

    window: int
    reference_length: int
    n_windows: int
    pages: int
    notices: int
    faults_tried: int
    faults_caught: int


@dataclass(frozen=True)
class Findings:
    source: str
    n_images: int
    first: Frame
    first_replayed: Frame
    last: Frame
    recommended: Trial
    reason: str
    trials: tuple[Trial, ...]
    windows: tuple[str, ...]  # the severity of the incident that was open after each, or "none"
    timeline: tuple[Alert, ...]
    faults: tuple[FaultFinding, ...]
    notes: tuple[str, ...]
    configuration: str

    def to_json(self) -> str:
        plain = asdict(self, dict_factory=lambda pairs: {k: v for k, v in pairs if k != "pictures"})
        return json.dumps(plain, default=datetime.isoformat, indent=2, allow_nan=False)
