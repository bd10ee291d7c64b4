"""Turning a stream of window p-values into alerts, within a budget of false ones.

A window's surprise is -ln p, which averages 1 on healthy data. But every window is compared with
the same reference, so that reference's sampling error repeats, and raises the average for as long
as it is in use. The running sum (a CUSUM) therefore takes an allowance off each window, and its
threshold is set for a reference that is unlucky, not for an average one.
"""

import math
from dataclasses import dataclass

ALLOWANCE = 3.0  # windows with p above exp(-3) = 0.05 lower the sum
TAIL_RATE = 0.42  # under an unlucky reference, P(sum > h) falls as exp(-TAIL_RATE * h)
GROSS_SHARE = 0.2  # of the budget, for alerts from one window alone
CALM_WINDOWS = 2  # in a row end an incident


@dataclass(frozen=True)
class Evidence:
    total: float = 0.0
    alerting: bool = False
    calm_windows: int = 0


@dataclass(frozen=True)
class AlertRule:
    gross_p_value: float
    threshold: float

    @classmethod
    def for_budget(cls, false_alert_every: int, n_segments: int) -> "AlertRule":
        """One false alert from all segments together while each judges that many windows."""
        rate = 1 / (false_alert_every * n_segments)
        return cls(GROSS_SHARE * rate, -math.log((1 - GROSS_SHARE) * rate) / TAIL_RATE - ALLOWANCE)

    def update(self, evidence: Evidence, p_value: float, large_enough: bool) -> Evidence:
        """`large_enough`: whether the effect passes the floor. If not, the window is healthy."""
        surprise = -math.log(max(p_value, self.gross_p_value)) if large_enough else 0.0
        if evidence.alerting:
            calm = evidence.calm_windows + 1 if surprise < ALLOWANCE else 0
            return Evidence() if calm >= CALM_WINDOWS else Evidence(evidence.total, True, calm)
        total = max(0.0, evidence.total + surprise - ALLOWANCE)
        gross = large_enough and p_value <= self.gross_p_value
        return Evidence(total, alerting=gross or total >= self.threshold)
