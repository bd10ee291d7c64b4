"""Scored frames, window by window, through the code with which a monitor judges them."""

from dataclasses import dataclass
from typing import NamedTuple

from driftguard.backtest.findings import AlertType
from driftguard.backtest.progress import Track
from driftguard.features.scores import Scores
from driftguard.monitoring.config.file import Monitor
from driftguard.monitoring.windows.watch import Step, Watch, WatchState
from driftguard.reference.reference import Reference


class Sent(NamedTuple):
    type: AlertType
    causes: tuple[str, ...]  # what is new comes first
    message: str

    @property
    def first_cause(self) -> str:
        return self.causes[0] if self.causes else "content"


class Judged(NamedTuple):
    frames: range
    before: WatchState
    severity: str  # of the incident that is open after it
    sent: tuple[Sent, ...]


@dataclass(frozen=True)
class Replay:
    reference: Reference
    watch: Watch
    windows: tuple[Judged, ...]

    @classmethod
    def of(
        cls, reference: Reference, scores: Scores, window: int, track: Track, start: int = 0
    ) -> "Replay":
        watch, state, judged = Watch(reference, default_monitor(window)), WatchState(), []
        firsts = range(start, len(scores) - window + 1, window)
        for first in track(firsts, f"Replaying windows of {window}"):
            step = watch.step(state, scores[first : first + window])
            judged.append(Judged(range(first, first + window), state, step.severity, sent_by(step)))
            state = step.state
        return cls(reference, watch, tuple(judged))

    def count(self, type: AlertType, since: int = 0) -> int:
        """From that frame on."""
        windows = (window for window in self.windows if window.frames.start >= since)
        return sum(sent.type == type for window in windows for sent in window.sent)


def default_monitor(window: int) -> Monitor:
    return Monitor.model_construct(name="backtest", source="", reference="", window=window)


def sent_by(step: Step) -> tuple[Sent, ...]:
    messages = {cause.kind: cause.message for cause in step.grounds.causes}
    sent = []
    for news in (news for news in step.news if not news.silent):
        if news.event in ("opened", "worsened"):
            text = " ".join(messages[kind] for kind in news.kinds if kind in messages)
            text = step.grounds.summary if step.grounds.impact else text
            type: AlertType = "page" if news.severity == "page" else "notice"
            sent.append(Sent(type, news.kinds, text or step.grounds.summary))
        else:
            over = f"Over: {' and '.join(news.kinds)}." if news.kinds else ""
            sent.append(Sent("resolved", news.kinds, over or f"The {news.severity} is over."))
    return tuple(sent)
