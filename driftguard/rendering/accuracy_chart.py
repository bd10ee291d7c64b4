"""The geometry of the chart of accuracy over a monitor's windows, in percentages of the plot."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import tzinfo

from driftguard.rendering.charts import Tick, round_values, time_ticks, window_width
from driftguard.rendering.context import WindowSummary

_MARGIN = 0.02
_LEAST_RANGE = 0.2  # a narrower scale would paint noise as a loss


@dataclass(frozen=True)
class Estimate:
    accuracy: float
    high: float
    low: float
    reference: float


@dataclass(frozen=True)
class Column:
    left: float
    estimate: Estimate | None
    measured: float | None
    window: WindowSummary


@dataclass(frozen=True)
class AccuracyChart:
    columns: list[Column]
    width: float  # of a column
    accuracy_ticks: list[Tick]
    time_ticks: list[Tick]


def accuracy_chart(windows: Sequence[WindowSummary], zone: tzinfo) -> AccuracyChart | None:
    """None if no window has an estimate or a measurement. It lines up with the timeline."""
    shown = [share for window in windows for share in _shares(window)]
    if not shown:
        return None
    top = min(max(max(shown) + _MARGIN, _LEAST_RANGE), 1)
    bottom = max(min(min(shown) - _MARGIN, top - _LEAST_RANGE), 0)

    def height(share: float) -> float:
        return round(100 * (top - share) / (top - bottom), 2)

    def column(index: int, window: WindowSummary) -> Column:
        estimate = Estimate(*map(height, _shares(window)[:4])) if window.impact else None
        measured = window.measured_accuracy
        return Column(
            index * width, estimate, None if measured is None else height(measured), window
        )

    width = window_width(windows)
    return AccuracyChart(
        columns=[column(index, window) for index, window in enumerate(windows)],
        width=width,
        accuracy_ticks=[Tick(height(at), f"{at:.0%}") for at in round_values(bottom, top)],
        time_ticks=time_ticks(windows, zone),
    )


def _shares(window: WindowSummary) -> list[float]:
    """Those of an `Estimate`, in its order, and then the measured one."""
    impact, measured = window.impact, window.measured_accuracy
    estimate = impact and [impact.accuracy, impact.high, impact.low, impact.reference_accuracy]
    return [*(estimate or []), *([] if measured is None else [measured])]
