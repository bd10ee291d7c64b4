"""Where a segment's windows stand in its charts, in percent of the plot."""

from collections.abc import Sequence
from dataclasses import dataclass

from driftguard.monitoring.ledger.schema import WindowRow
from driftguard.monitoring.ledger.verdicts import verdict_of
from driftguard.monitoring.summaries import lead_of
from driftguard.rendering.verdict import Verdict

LEAST_HEIGHT = 4.0
LEAST_SCALE = 0.5  # of the shift, so that noise does not fill the chart


@dataclass(frozen=True)
class Slot:
    window: WindowRow
    verdict: Verdict
    grade: str
    headline: str
    left: float
    width: float
    height: float  # of its shift
    new_reference: bool


def slots(windows: Sequence[WindowRow]) -> list[Slot]:
    """Oldest first, from windows that are newest first."""
    ordered = windows[::-1]
    verdicts = [verdict_of(window) for window in ordered]
    scale = max([LEAST_SCALE, *(verdict.net_effect for verdict in verdicts)])
    width = 100 / max(1, len(ordered))
    return [
        Slot(
            window,
            verdict,
            lead.grade,
            lead.headline,
            round(at * width, 3),
            round(width, 3),
            round(max(LEAST_HEIGHT, 100 * verdict.net_effect / scale), 2),
            at > 0 and window.reference_version != ordered[at - 1].reference_version,
        )
        for at, (window, verdict, lead) in enumerate(
            zip(ordered, verdicts, map(lead_of, ordered), strict=True)
        )
    ]


def accuracy_floor(shown: Sequence[Slot]) -> float:
    """The chart's lower edge: a round figure under all that it holds."""
    lows = [slot.verdict.impact.low for slot in shown if slot.verdict.impact]
    measured = [slot.window.measured_accuracy for slot in shown]
    return int(10 * min([0.8, *lows, *(each for each in measured if each is not None)])) / 10
