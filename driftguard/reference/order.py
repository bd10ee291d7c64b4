"""Whether the order of a reference's images counts as time, and on what evidence.

A step from one class to the next, taken for time, would pass for normal variation and leave a
monitor blind. So order counts as time only on evidence.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

import numpy as np

from driftguard.features.scores import Scores
from driftguard.reference.clips import is_one_recording
from driftguard.reference.naming import Names

# The first that fits decides.
Evidence = Literal["stated", "kinds", "capture_times", "video", "running_names", "none"]


@dataclass(frozen=True)
class Order:
    evidence: Evidence
    kinds: tuple[str, ...] = ()  # some of them, to show

    @classmethod
    def of(cls, scores: Scores, stated: bool) -> "Order":
        if stated:
            return cls("stated")
        names = Names(scores.names)
        if names.sorted_by_kind:
            return cls("kinds", names.commonest_kinds)
        if is_one_recording(scores):
            return cls("video")
        if has_times(scores) and not scores.file_times:
            return cls("capture_times")
        return cls("running_names" if names.running else "none")

    @classmethod
    def of_format_1(
        cls, scores: Scores, ordered: bool, alike_within_kinds: Callable[[], bool]
    ) -> "Order":
        """Format 1 kept no evidence, and `versions build` marked all that it built as ordered."""
        timed = scores.table.filled("time")
        if not timed.all():
            scores = scores[~timed]  # the others were added from a monitor's windows
        order = cls.of(scores, stated=False)
        # `versions build` gave a table's rows its own time, for want of another.
        if not ordered or (timed.all() and not has_times(scores)):
            return order
        if order.evidence == "none" or (order.evidence == "kinds" and alike_within_kinds()):
            return cls("stated")
        return order

    @property
    def is_time(self) -> bool:
        return self.evidence in ("stated", "capture_times", "video", "running_names")

    @property
    def grounds(self) -> str:
        """As a clause about the reference."""
        kinds = f", such as {' and '.join(map(repr, self.kinds))}" if self.kinds else ""
        return {
            "stated": "it was built as ordered",
            "kinds": f"its images are sorted by folders or name prefixes{kinds}",
            "capture_times": "its images have capture times",
            "video": "its images are the frames of one recording",
            "running_names": "its images' names are one running number or timestamp",
            "none": "its images have neither capture times nor running names",
        }[self.evidence]


def has_times(scores: Scores) -> bool:
    """Whether every image has one, and they differ."""
    return bool(
        scores.table.filled("time").all() and len(np.unique(scores.table.column("time"))) > 1
    )
