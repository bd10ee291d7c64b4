"""The chosen sections of the benchmark on one stream, reduced to what the tables show."""

from collections.abc import Collection
from dataclasses import dataclass, field

from benchmarks.cameras.detectors import DETECTORS
from benchmarks.cameras.footage import Footage
from benchmarks.cameras.peer import Peer
from benchmarks.cameras.streams import Stream
from benchmarks.cameras.trials import Outcome, Trials
from driftguard.backtest.replay import Sent

SECTIONS = ("monitor", "peer", "events", "slow", "second", "late", "no-pixels", "format-1", "check")


@dataclass(frozen=True)
class Figures:
    healthy_windows: int
    false_pages: int
    windows_paging: int  # of the healthy ones: a single false page may stay open for long
    notices: int
    sudden: list[Outcome]


@dataclass
class Measured:
    stream: Stream
    figures: dict[str, Figures] = field(default_factory=dict)  # by detector
    peer: list[Outcome] = field(default_factory=list)
    alerts: list[tuple[list[int], Sent]] = field(default_factory=list)  # with the window's frames
    slow: list[Outcome] = field(default_factory=list)
    second: list[Outcome] = field(default_factory=list)
    late: dict[int, tuple[list[Outcome], list[bool]]] = field(default_factory=dict)


def measure(footage: Footage, sections: Collection[str], peer_step: int) -> Measured:
    measured, monitor = Measured(footage.stream), Trials(footage, DETECTORS["monitor"](footage))
    for name, detector in DETECTORS.items():
        if name in sections and footage.onsets:
            trials = monitor if name == "monitor" else Trials(footage, detector(footage))
            measured.figures[name] = _figures(trials)
    if "peer" in sections and footage.onsets:
        measured.peer = Peer(footage, peer_step).sudden(monitor.sent_when_healthy("page"))
    if "events" in sections:
        windows = zip(footage.windows, monitor.as_filmed, strict=True)
        measured.alerts = [(frames, sent) for frames, window in windows for sent in window.sent]
    if "slow" in sections:
        measured.slow = monitor.slow()
    if "second" in sections:
        measured.second = monitor.second()
    if "late" in sections:
        measured.late = {healthy: monitor.late(healthy) for healthy in (0, 1)}
    return measured


def _figures(trials: Trials) -> Figures:
    healthy = trials.healthy()
    return Figures(
        healthy_windows=len(healthy),
        false_pages=trials.sent_when_healthy("page"),
        windows_paging=sum(window.severity == "page" for window in healthy),
        notices=trials.sent_when_healthy("notice"),
        sudden=trials.sudden(),
    )
