"""What is written of one picked image."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from driftguard.features.settings import Settings
from driftguard.images.logged.values import Scalar


@dataclass(frozen=True)
class Box:
    """In shares of the frame."""

    left: float
    top: float
    width: float
    height: float
    label: str
    confidence: float


@dataclass(frozen=True)
class Picked:
    id: str  # the logged one, or else its name
    name: str
    window: int
    segment: str
    time: datetime
    key: bytes  # its source's
    size: tuple[int, int]
    novelty: float
    novelty_p_value: float
    predicted: str | None
    confidence: float | None
    boxes: tuple[Box, ...] | None
    metadata: dict[str, Scalar | None]
    preview: bytes | None
    # These tell whether a file is still this image.
    digest: int
    settings: Settings

    file: str | None = None  # within the export's folder, once it is written
    picture: Literal["original", "preview"] | None = None
