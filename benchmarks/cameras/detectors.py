"""The ways in which driftguard can judge a stream, each as a step from window to window."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Protocol

import driftguard
from benchmarks.cameras.footage import WINDOW, Footage
from driftguard.backtest.replay import Sent, default_monitor, sent_by
from driftguard.monitoring.windows.watch import Watch, WatchState


class Detector(Protocol):
    start: Any

    def step(self, state: Any, scores: driftguard.Scores) -> tuple[Any, str, tuple[Sent, ...]]:
        """The state after a window, the severity that then stands, and what is sent."""


class Monitoring:
    start = WatchState()

    def __init__(self, reference: driftguard.Reference) -> None:
        self._watch = Watch(reference, default_monitor(WINDOW))

    def step(
        self, state: WatchState, scores: driftguard.Scores
    ) -> tuple[WatchState, str, tuple[Sent, ...]]:
        step = self._watch.step(state, scores)
        return step.state, step.severity, sent_by(step)


class Checking:
    """It has no past and no incidents, so each window that drifts counts."""

    start = None

    def __init__(self, reference: driftguard.Reference) -> None:
        self._reference = reference

    def step(self, state: None, scores: driftguard.Scores) -> tuple[None, str, tuple[Sent, ...]]:
        result = self._reference.check(scores)
        sent = Sent(result.severity, tuple(cause.kind for cause in result.causes), result.summary)
        return None, result.severity, () if result.severity == "none" else (sent,)


def _from_scores(footage: Footage, without: str = "") -> Monitoring:
    scores = footage.scores_of(footage.reference_frames).without_pixels()
    scores = replace(scores, table=scores.table.without(without))
    return Monitoring(driftguard.Reference.build(scores, ordered=True))


DETECTORS: dict[str, Callable[[Footage], Detector]] = {
    "monitor": lambda footage: Monitoring(footage.reference),
    "no-pixels": _from_scores,
    "format-1": lambda footage: _from_scores(footage, without="structure"),
    "check": lambda footage: Checking(footage.reference),
}
