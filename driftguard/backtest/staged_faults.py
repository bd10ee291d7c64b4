"""Each kind of fault, laid over the footage, and whether a replay pages for it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageChops

from driftguard.backtest.findings import FaultFinding
from driftguard.backtest.footage import Scored
from driftguard.backtest.progress import Track
from driftguard.backtest.replay import Replay, sent_by
from driftguard.diagnosis.faults import FAULTS, resaved, with_fault
from driftguard.features.scores import Scores
from driftguard.images.decoding.reading import as_decoded
from driftguard.images.item import Item
from driftguard.reference.reference import Reference

WINDOWS_TO_PAGE = 2
STRENGTH = 0.3  # between just plain to the eye, at 0, and severe
# Both in the second half, so that a reference of twice the length can meet the same faults.
ONSET_SHARES = (0.55, 0.85)
ROUNDING = 2  # grey levels


class Catch(NamedTuple):
    onset: int
    paged_after: int  # frame
    cause: str


def quiet_onsets(replay: Replay) -> list[int]:
    """Frames from which no page is open for a while, so that any page is the fault's."""
    windows = replay.windows
    quiet = [
        windows[at].frames.start
        for at in range(len(windows) - WINDOWS_TO_PAGE + 1)
        if all(each.severity != "page" for each in windows[max(0, at - 1) : at + WINDOWS_TO_PAGE])
    ]
    return sorted({quiet[int(share * len(quiet))] for share in ONSET_SHARES if quiet})


@dataclass
class StagedFault:
    """From its onset on. Its frames are scored once, as far as any replay needs them."""

    name: str
    onset: int
    footage: Scored
    reference: Reference
    _scores: Scores | None = None

    def item(self, frame: int) -> Item:
        """Without the model's outputs, which are those of the sound image."""
        item = self.footage.items[frame]
        return replace(item, read=partial(self._faulty, item), logged=None)

    def shows(self) -> bool:
        """Swapping red and blue, for one, does nothing to a grey picture."""
        image = self.footage.pixels(self.footage.items[self.onset]).convert("RGB")
        faulty = with_fault(image, self.name, STRENGTH, seed=self.onset)
        return faulty.size != image.size or bool(
            np.asarray(ImageChops.difference(image, faulty)).max() > ROUNDING
        )

    def catch(self, replay: Replay) -> Catch | None:
        windows = [window for window in replay.windows if window.frames.stop > self.onset]
        # A window within which it begins is not counted as one of its chances.
        chances = WINDOWS_TO_PAGE + any(window.frames.start < self.onset for window in windows)
        state = None
        for window in windows[:chances]:
            step = replay.watch.step(state or window.before, self._scores_of(window.frames))
            anyway = [sent.first_cause for sent in window.sent if sent.type == "page"]
            for sent in sent_by(step):
                if sent.type == "page" and sent.first_cause not in anyway:
                    return Catch(self.onset, window.frames[-1], sent.first_cause)
            state = step.state
        return None

    def _scores_of(self, frames: range) -> Scores:
        healthy, known = self.footage.scores, self._scores or self.footage.scores[:0]
        if wanted := range(self.onset + len(known), frames.stop):
            more = self.reference.score([*map(self.item, wanted)]).without_pixels()
            self._scores = known = Scores.concat([known, more])
        faulty = known[max(0, frames.start - self.onset) : frames.stop - self.onset]
        return Scores.concat([healthy[frames.start : self.onset], faulty])

    def _faulty(self, item: Item) -> Image.Image:
        image = self.footage.pixels(item)
        faulty = with_fault(image, self.name, STRENGTH, seed=self.onset)
        return as_decoded(resaved(faulty, getattr(image, "quantization", None)), like=image)


def stage_faults(footage: Scored, replay: Replay) -> list[StagedFault]:
    onsets = [] if any(item.scored for item in footage.items) else quiet_onsets(replay)
    staged = (StagedFault(name, at, footage, replay.reference) for name in FAULTS for at in onsets)
    return [*filter(StagedFault.shows, staged)]


def try_faults(
    staged: Sequence[StagedFault], replay: Replay, track: Track
) -> tuple[FaultFinding, ...]:
    tried: dict[str, list[tuple[StagedFault, Catch | None]]] = {}
    for fault in track(staged, "Laying faults over the footage"):
        tried.setdefault(fault.name, []).append((fault, fault.catch(replay)))
    return tuple(map(_finding, tried.values()))


def _finding(tries: list[tuple[StagedFault, Catch | None]]) -> FaultFinding:
    shown = next((fault for fault, catch in tries if not catch), tries[0][0])
    catches, items = [catch for _, catch in tries if catch], shown.footage.items
    spans = [(items[catch.onset].time, items[catch.paged_after].time) for catch in catches]
    return FaultFinding(
        fault=shown.name,
        cause=FAULTS[shown.name].kind,
        tried=len(tries),
        caught=len(catches),
        named=tuple(catch.cause for catch in catches),
        images_to_page=max((c.paged_after - c.onset + 1 for c in catches), default=None),
        seconds_to_page=max(((b - a).total_seconds() for a, b in spans if a and b), default=None),
        pictures=shown.footage.pictures([shown.item(shown.onset)]),
    )
