"""A monitor's `page_on`, over the severity that a check gives."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal

from driftguard.diagnosis.cause import CauseKind
from driftguard.rendering.verdict import Severity

if TYPE_CHECKING:
    from driftguard.reference.result import Result


@dataclass(frozen=True)
class Grading:
    page_on: Literal["any"] | tuple[CauseKind, ...] | None

    def graded(self, result: Result) -> Result:
        return replace(result, severity="page" if result.harmful else self.of_drift(result))

    def of_drift(self, result: Result) -> Severity:
        """Harm aside."""
        if result.status != "drift":
            return "none"
        tolerable = result.calibration == "time_order" or result.impact is not None
        kinds = [cause.kind for cause in result.faults or result.causes]
        return self.of_kinds(kinds, tolerable=tolerable and not result.faults)

    def of_kinds(self, kinds: Iterable[CauseKind], *, tolerable: bool) -> Severity:
        """`tolerable`: only a camera's scene has changed, or harm is judged apart."""
        if isinstance(self.page_on, tuple):
            return "notice" if set(self.page_on).isdisjoint(kinds) else "page"
        return "notice" if tolerable and self.page_on != "any" else "page"


def gravest(severities: Iterable[Severity]) -> Severity:
    return max(severities, key=("none", "notice", "page").index)
