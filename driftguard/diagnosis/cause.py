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
    "frozen",
    "blank",
    "content",
]


@dataclass(frozen=True)
class Cause:
    kind: CauseKind
    message: str
