"""Trying other windows and a longer reference on the same footage, and choosing among them.

A page may be for a real fault, so settings are never preferred for sending fewer of them.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta

from driftguard.backtest.findings import FaultFinding, Trial
from driftguard.backtest.footage import Scored
from driftguard.backtest.progress import Track
from driftguard.backtest.replay import Replay
from driftguard.backtest.staged_faults import stage_faults, try_faults
from driftguard.reference.reference import Reference
from driftguard.rendering.wording import counted

WINDOW = 24
LEAST_WINDOWS_TO_SHORTEN = 100  # fewer say too little of a short window's false pages
SOON_ENOUGH = timedelta(minutes=10)  # for a window to fill
LEAST_WINDOWS_TO_LENGTHEN = 4


@dataclass(frozen=True)
class Tried:
    replay: Replay
    faults: Sequence[FaultFinding]

    @property
    def trial(self) -> Trial:
        return Trial(
            window=len(self.replay.windows[0].frames),
            reference_length=self.replay.reference.info.n_images,
            n_windows=len(self.replay.windows),
            pages=self.replay.count("page"),
            notices=self.replay.count("notice"),
            faults_tried=sum(fault.tried for fault in self.faults),
            faults_caught=sum(fault.caught for fault in self.faults),
        )


class Recommendation:
    """Starts as the first settings tried, and moves to any that prove better."""

    def __init__(self, footage: Scored, reference: Reference, window: int, track: Track) -> None:
        self._footage, self._track = footage, track
        replay = Replay.of(reference, footage.scores, window, track)
        self._staged = stage_faults(footage, replay)
        self.best = Tried(replay, try_faults(self._staged, replay, track))
        self.trials = [self.best.trial]
        self.reasons: list[str] = []

    def try_longer_reference(self, build: Callable[[int], Reference]) -> None:
        """`build` gives a reference that also holds so many of the replayed frames."""
        first, replay = self.best.trial, self.best.replay
        added = first.reference_length // first.window * first.window
        if not (first.pages or first.notices or first.faults_caught < first.faults_tried):
            self.reasons.append("A longer reference has nothing to improve.")
        elif not self._staged or min(fault.onset for fault in self._staged) < added:
            self.reasons.append("There is too little quiet footage to try a longer reference.")
        elif replay.count("page", since=added) < first.pages:
            self.reasons.append("A longer reference would take in footage that paged.")
        else:
            longer = self._try(build(added), first.window, added)
            gain = longer.trial.faults_caught - first.faults_caught
            quieter = longer.trial.notices < replay.count("notice", since=added)
            merit = "catches more faults" if gain > 0 else "sends fewer notices"
            name = f"A reference of {longer.trial.reference_length:,} images"
            self._weigh(longer, name, merit if gain > 0 or (quieter and not gain) else None)

    def try_another_window(self) -> None:
        best, reference = self.best.trial, self.best.replay.reference
        start = self.best.replay.windows[0].frames.start
        missed = best.faults_caught < best.faults_tried
        if missed and best.n_windows >= LEAST_WINDOWS_TO_LENGTHEN:
            longer = self._try(reference, 2 * best.window, start)
            better = longer.trial.faults_caught > best.faults_caught
            name = f"A window of {longer.trial.window}"
            self._weigh(longer, name, "catches more faults" if better else None)
        elif missed or not best.faults_tried:
            self.reasons.append("There is too little quiet footage to try another window.")
        elif 2 * best.n_windows >= LEAST_WINDOWS_TO_SHORTEN and self._fills_slowly():
            shorter = self._try(reference, best.window // 2, start)
            as_good = shorter.trial.faults_caught == best.faults_caught
            better = as_good and shorter.trial.notices <= best.notices
            name = f"A window of {shorter.trial.window}"
            self._weigh(shorter, name, "catches the same faults sooner" if better else None)
        else:
            self.reasons.append("A longer window has nothing to improve.")

    def _fills_slowly(self) -> bool:
        windows = self.best.replay.windows
        first, last = (self._footage.items[windows[at].frames[at]].time for at in (0, -1))
        return bool(first and last and (last - first) / len(windows) > SOON_ENOUGH)

    def _try(self, reference: Reference, window: int, start: int) -> Tried:
        replay = Replay.of(reference, self._footage.scores, window, self._track, start)
        tried = Tried(replay, try_faults(self._staged, replay, self._track))
        self.trials.append(tried.trial)
        return tried

    def _weigh(self, other: Tried, name: str, merit: str | None) -> None:
        more_pages = other.trial.pages - self.best.trial.pages
        if more_pages < 0:
            self.reasons.append(
                f"{name} sends {counted(-more_pages, 'page')} fewer: "
                "prefer it if the pages here are not for real faults."
            )
        elif more_pages:
            self.reasons.append(f"{name} sends {counted(more_pages, 'page')} more.")
        else:
            self.reasons.append(f"{name} {merit or 'does no better'}.")
            self.best = other if merit else self.best
