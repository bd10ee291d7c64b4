"""The checks that one window calls for, given the evidence before it."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from itertools import tee
from typing import TYPE_CHECKING

from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.evidence import AlertRule, Evidence
from driftguard.reference.criteria import DEFAULT_ALPHA

if TYPE_CHECKING:
    from driftguard.diagnosis.camera.detector import Findings
    from driftguard.features.scores import Scores
    from driftguard.reference.reference import Reference
    from driftguard.reference.result import Result

MAX_WINDOWS_TOGETHER = 10
ENOUGH_IMAGES_TOGETHER = 2000
# Once an alert stands, a window need not prove it alone, and is explained at one of these levels.
_LOOSER_ALPHAS = (DEFAULT_ALPHA, 0.1)


Check = Callable[[float], "Result"]  # of one window, at an alpha


@dataclass(frozen=True)
class Weighed:
    result: Result
    evidence: Evidence
    together: Result | None = None  # of the latest windows, if that is what raised the alert


@dataclass(frozen=True)
class SequentialTest:
    reference: Reference
    rule: AlertRule
    monitor: Monitor
    findings: Findings | None  # in a camera's latest window

    def weigh(
        self, scores: Scores, check: Check, before: Evidence, earlier: Iterable[Scores]
    ) -> Weighed:
        """`earlier`: the windows since the last incident, newest first; read only if needed."""
        result = check(DEFAULT_ALPHA if before.alerting else self.rule.gross_p_value)
        too_few = result.status == "insufficient_data" and result.alpha < DEFAULT_ALPHA
        if too_few:
            result = check(DEFAULT_ALPHA)  # to alert alone, yet evidence
        if result.status == "insufficient_data":
            return Weighed(result, before)

        p_value = result.p_value
        if too_few and result.significant:
            # That alpha resolves no p-value which a large fleet would count as persistent.
            criteria = self.monitor.criteria(self.rule.gross_p_value)
            p_value = self.reference.judge.trial(scores, criteria).calibrated.p_value
        after = self.rule.update(before, p_value if result.effect > result.min_effect else 1)
        together = None
        if after.suspect and not after.alerting and (together := self._faint(scores, earlier)):
            after = replace(after, alerting=True, faint=True)
        if after.alerting and not after.calm_windows:
            for alpha in _LOOSER_ALPHAS:  # only a verdict of drift names causes
                if result.status == "ok" and alpha > result.alpha:
                    result = check(alpha)
        return Weighed(result, after, together)

    def _faint(self, scores: Scores, earlier: Iterable[Scores]) -> Result | None:
        judge, criteria = self.reference.judge, self.monitor.criteria(self.rule.faint_p_value)
        earlier, again = tee(earlier)
        batch = join_latest(scores, earlier, self.reference.info.n_images)
        if not judge.trial(batch, criteria).has_room:  # against a reference this small
            batch = join_latest(scores, again, ENOUGH_IMAGES_TOGETHER)
        if len(batch) <= len(scores):
            return None
        result = judge.check(batch, criteria, findings=self.findings)
        return result if result.status == "drift" else None


def join_latest(scores: Scores, earlier: Iterable[Scores], reference_size: int) -> Scores:
    """Windows until they match the reference in size: beyond that, its own error prevails."""
    import numpy as np

    parts, remaining = [scores], iter(earlier)
    enough = min(reference_size, ENOUGH_IMAGES_TOGETHER)
    while sum(map(len, parts)) < enough and len(parts) < MAX_WINDOWS_TOGETHER:
        if (window := next(remaining, None)) is None:
            break
        parts.append(window)
    joined = scores.concat(parts)
    # An image that is sent again in a later window is no further evidence.
    return joined[np.unique(joined.table.column("digest"), return_index=True)[1]]
