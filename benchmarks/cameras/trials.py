"""One detector on one stream: as it was filmed, and then with faults from some window on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

from benchmarks.cameras.detectors import Detector
from benchmarks.cameras.faults import FAULTS, Fault
from benchmarks.cameras.footage import Footage, Overlay
from driftguard.backtest.replay import Sent

WINDOWS_TO_PAGE = 2
SLOW_FAULTS = ("defocus", "haze", "dirt")
SLOW_WINDOWS = 30  # longer than a monitor's memory of the recent past
PAIRS = (("half_light", "cover"), ("cover", "defocus"), ("knock", "noise"))
LEAST_WINDOWS_LATE = 8


@dataclass(frozen=True)
class Outcome:
    fault: Fault
    onset: int
    windows: int | None = None  # that it took to page
    named: str | None = None

    @property
    def right(self) -> bool:
        return self.named == self.fault.cause


class Window(NamedTuple):
    before: Any
    severity: str
    sent: tuple[Sent, ...]


def sudden_faults(footage: Footage) -> Iterator[tuple[Fault, Overlay]]:
    for onset in footage.onsets:
        for fault in filter(lambda fault: _applies(fault, footage), FAULTS.values()):
            if footage.shows(overlay := Overlay.of(onset, fault.name)):
                yield fault, overlay


def _applies(fault: Fault, footage: Footage) -> bool:
    return not (fault.cause == "moved" and footage.stream.on_vehicle)


class Trials:
    def __init__(self, footage: Footage, detector: Detector) -> None:
        self.footage, self._detector = footage, detector

    @cached_property
    def as_filmed(self) -> list[Window]:
        state, windows = self._detector.start, []
        for number in range(len(self.footage.windows)):
            after, severity, sent = self._detector.step(state, self.footage.scores(number))
            windows.append(Window(state, severity, sent))
            state = after
        return windows

    def healthy(self) -> list[Window]:
        pairs = zip(self.as_filmed, self.footage.healthy, strict=True)
        return [window for window, healthy in pairs if healthy]

    def sent_when_healthy(self, type: str) -> int:
        return sum(sent.type == type for window in self.healthy() for sent in window.sent)

    def sudden(self) -> list[Outcome]:
        return [
            self._until_paged(
                fault, self._state_at(overlay.onset), overlay.onset, [overlay] * WINDOWS_TO_PAGE
            )
            for fault, overlay in sudden_faults(self.footage)
        ]

    def slow(self) -> list[Outcome]:
        """Each grows evenly, from nothing to the strength of a sudden one."""
        starts = self.footage.healthy_runs(SLOW_WINDOWS)
        if not (self.footage.stream.slow_faults and starts):
            return []
        onset = starts[len(starts) // 2]
        strengths = [step / SLOW_WINDOWS for step in range(1, SLOW_WINDOWS + 1)]
        return [
            self._until_paged(
                FAULTS[name],
                self._state_at(onset),
                onset,
                (Overlay.of(onset, name, strength=strength) for strength in strengths),
            )
            for name in SLOW_FAULTS
        ]

    def second(self) -> list[Outcome]:
        """Of the second fault, where the first has a page open by then."""
        footage, outcomes = self.footage, []
        onsets = sorted(set(footage.onsets) & set(footage.healthy_runs(2 * WINDOWS_TO_PAGE)))
        for onset in onsets[-1:]:
            for first, second in PAIRS:
                alone, both = Overlay.of(onset, first), Overlay.of(onset, first, second)
                if not (_applies(FAULTS[first], footage) and footage.shows(alone)):
                    continue
                state, later = self._state_at(onset), onset + WINDOWS_TO_PAGE
                for number in range(onset, later):
                    state, severity, _ = self._detector.step(state, footage.scores(number, alone))
                if severity == "page":
                    outcomes.append(
                        self._until_paged(FAULTS[second], state, later, [both] * WINDOWS_TO_PAGE)
                    )
        return outcomes

    def late(self, healthy_windows: int) -> tuple[list[Outcome], list[bool]]:
        """A monitor that starts so many windows before the fault, long after its reference.

        Also, for each such start, whether it pages with no fault at all.
        """
        outcomes, false_pages = [], []
        for onset in (onset for onset in self.footage.onsets if onset >= LEAST_WINDOWS_LATE):
            state, states, pages = self._detector.start, {}, {}
            for number in range(onset - healthy_windows, onset + WINDOWS_TO_PAGE):
                states[number] = state
                state, _, sent = self._detector.step(state, self.footage.scores(number))
                pages[number] = _pages(sent)
            false_pages.append(any(pages.values()))
            outcomes += [
                self._until_paged(fault, states[onset], onset, [overlay] * WINDOWS_TO_PAGE, pages)
                for fault, overlay in sudden_faults(self.footage)
                if overlay.onset == onset
            ]
        return outcomes, false_pages

    def _state_at(self, window: int) -> Any:
        return self.as_filmed[window].before

    def _until_paged(
        self,
        fault: Fault,
        state: Any,
        onset: int,
        overlays: Iterable[Overlay],
        anyway: dict[int, list[str]] | None = None,
    ) -> Outcome:
        """`anyway`: the pages that come without the fault, and so are no catch."""
        for number, overlay in enumerate(overlays, onset):
            state, _, sent = self._detector.step(state, self.footage.scores(number, overlay))
            false = anyway[number] if anyway else _pages(self.as_filmed[number].sent)
            if named := [cause for cause in _pages(sent) if cause not in false]:
                return Outcome(fault, onset, number - onset + 1, named[0])
        return Outcome(fault, onset)


def _pages(sent: Iterable[Sent]) -> list[str]:
    """The first cause of each."""
    return [each.first_cause for each in sent if each.type == "page"]
