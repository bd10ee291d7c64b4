"""Turning a stream of p-values into alerts, within a budget of false ones.

An alert has one of three grounds:
- gross: one window's p-value is decisive by itself;
- persistent: window after window comes close to that;
- faint: the latest windows are decisive when checked together, as one batch.

Every window meets the same reference, whose sampling error therefore never averages out. That is
why each ground gets only a small share of the budget: it has to hold for an unlucky reference too.
"""

import math
from dataclasses import dataclass, replace

GROSS_SHARE = 0.1
FAINT_SHARE = 0.1

# A window's surprise is -ln p, which averages 1 on healthy images. The level is its moving average.
LATEST_WINDOWS_WEIGHT = 0.25
SUSPECT_LEVEL = 1.5
SETTLED_LEVEL = 1.2
PERSISTENT_SHARE = 0.55  # of a gross window's surprise

CALM_P_VALUE = 0.05
CALM_WINDOWS = 2  # in a row end an incident


@dataclass(frozen=True)
class Evidence:
    level: float = 0.0
    alerting: bool = False
    faint: bool = False  # its windows look calm one by one, so it ends only as the level settles
    calm_windows: int = 0

    @property
    def suspect(self) -> bool:
        return self.level > SUSPECT_LEVEL


@dataclass(frozen=True)
class AlertRule:
    gross_p_value: float
    faint_p_value: float
    persistent_level: float
    calm_windows: int = CALM_WINDOWS

    @classmethod
    def for_budget(cls, false_alert_every: int, n_segments: int) -> "AlertRule":
        """One false alert from all segments together while each judges that many windows."""
        rate = 1 / (false_alert_every * n_segments)
        gross = GROSS_SHARE * rate
        return cls(gross, FAINT_SHARE * rate, -PERSISTENT_SHARE * math.log(gross))

    def update(self, evidence: Evidence, p_value: float) -> Evidence:
        surprise = -math.log(max(p_value, self.gross_p_value))
        level = evidence.level + LATEST_WINDOWS_WEIGHT * (surprise - evidence.level)
        if not evidence.alerting:
            return Evidence(level, p_value <= self.gross_p_value or level >= self.persistent_level)
        calm = evidence.calm_windows + 1 if p_value > CALM_P_VALUE else 0
        if calm >= self.calm_windows and not (evidence.faint and level > SETTLED_LEVEL):
            return Evidence()
        return replace(evidence, level=level, calm_windows=calm)
