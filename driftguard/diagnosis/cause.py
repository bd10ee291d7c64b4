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
    "predictions",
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


@dataclass(frozen=True)
class Explanation:
    """A value of a metadata column that accounts for the shift."""

    column: str
    value: str
    # Of the shift. "new": the whole batch has the value, and the reference has never seen it.
    extent: Literal["all", "most", "new"]
    n_units: int  # images, or groups of them, with the value
    p_value: float  # corrected for the number of columns and values
