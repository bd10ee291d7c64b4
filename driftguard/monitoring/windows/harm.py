"""Following the model's accuracy from window to window. Harm is a page, whatever the images do."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice
from typing import TYPE_CHECKING

from driftguard.impact.impact import Impact
from driftguard.monitoring.windows.evidence import CALM_WINDOWS
from driftguard.monitoring.windows.sequential import MAX_WINDOWS_TOGETHER, join_latest
from driftguard.reference.criteria import Criteria

if TYPE_CHECKING:
    from driftguard.features.scores import Scores
    from driftguard.reference.reference import Reference
    from driftguard.reference.result import Result

# Few first, so that the windows from before a loss began do not hide it.
WINDOWS_TOGETHER = (2, 4, MAX_WINDOWS_TOGETHER)


@dataclass(frozen=True)
class Harm:
    open: bool = False
    calm_windows: int = 0  # in a row, while it is open
    windows_since: int = 0  # it ended; older ones are no evidence of another
    estimated: bool = False  # in the latest window with a verdict

    def after(self, result: Result, together: Result | None) -> Harm:
        judged = result.status != "insufficient_data"
        estimated = result.impact is not None if judged else self.estimated
        return replace(self._followed(result, together), estimated=estimated)

    def _followed(self, result: Result, together: Result | None) -> Harm:
        if result.harmful or together:
            return Harm(open=True)
        if not self.open:
            return Harm(windows_since=min(self.windows_since + 1, MAX_WINDOWS_TOGETHER))
        if result.status == "insufficient_data":
            return self
        calm = self.calm_windows + 1 if _is_calm(result.impact) else 0
        return Harm() if calm >= CALM_WINDOWS else Harm(True, calm)


def harm_of_the_latest(
    reference: Reference,
    impact: Impact | None,
    scores: Scores,
    earlier: Iterable[Scores],
    criteria: Criteria,
) -> Result | None:
    """A loss that one window is too small to prove, if several together prove it.

    earlier: Newest first; read only if needed.
    """
    alpha = (criteria.harm_alpha or criteria.alpha) / len(WINDOWS_TOGETHER)
    criteria, remaining = replace(criteria, harm_alpha=alpha), iter(earlier)
    read: list[Scores] = []
    for count in WINDOWS_TOGETHER:
        if impact is None or impact.loss <= impact.max_accuracy_loss / 2:
            break
        if not (more := list(islice(remaining, count - 1 - len(read)))):
            break
        read += more
        batch = join_latest(scores, read, reference.info.n_images)
        if (impact := reference.judge.impact(batch, criteria)) and impact.harmful:
            together = reference.judge.check(batch, criteria, unreadable_share=0)
            return together if together.harmful else None
    return None


def _is_calm(impact: Impact | None) -> bool:
    """With a margin, or a loss near the limit would open and close an incident by turns."""
    if impact is None:
        return True
    limit = impact.max_accuracy_loss
    return impact.loss + min(impact.standard_error, limit / 2) <= limit
