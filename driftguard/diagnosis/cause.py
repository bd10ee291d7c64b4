"""What a diagnosis finds."""

from dataclasses import dataclass
from typing import Literal

CauseKind = Literal[
    "blur",
    "noise",
    "compression",
    "resolution",
    "darker",
    "brighter",
    "contrast",
    "color",
    "channel_order",
    "obstruction",
    "orientation",
    "moved",
    "frozen",
    "blank",
    "content",
]


@dataclass(frozen=True)
class Cause:
    kind: CauseKind
    message: str


@dataclass(frozen=True)
class Fault:
    """Of a camera over time, and sure enough to wake someone for."""

    kind: CauseKind
    strength: float  # steady for a steady fault; a clear worsening about doubles it
    sudden: bool = False  # it came or grew at a step, while an incident was open
