"""Whether a camera has a fault, and which."""

from collections.abc import Collection
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from driftguard.diagnosis.camera import telling
from driftguard.diagnosis.camera.alignment import has_fixed_view
from driftguard.diagnosis.camera.evidence import Evidence, Known
from driftguard.diagnosis.camera.lookalikes import LOOKALIKES
from driftguard.diagnosis.camera.precedent import Precedents
from driftguard.diagnosis.camera.rehearsal import rehearse_health
from driftguard.diagnosis.camera.weighing import BARS, Case, Views
from driftguard.diagnosis.cause import Cause, CauseKind, Fault
from driftguard.diagnosis.exact import ExactRules, Fact, Mask, concerned
from driftguard.diagnosis.traits import Floats
from driftguard.stats.fits import Fits
from driftguard.stats.sample import Sample

MOST_JUDGED = 48  # frames of a window
LEAST_LIVE = 3
ENOUGH_PAST = 120  # frames, to do without a reference that lacks the structure block
WORTH_NAMING = 0.25  # as the cause of a drift that is no fault
_OF_A_PLACE = ("obstruction", "moved")
_EXACT = (1.0, 0.5)  # the evidence and the bar of what needs no weighing


class Lessons(NamedTuple):
    """What a reference holds beside its scores."""

    correction: Floats | None = None  # from rehearsal, if there were pixels to rehearse on
    added_from: int | None = None  # its rows from here on were accepted later


class History(NamedTuple):
    """What a monitor knows of the time before a window."""

    previous: Sample | None = None  # the window before
    healthy: Sample | None = None  # the latest frames without a fault, before that one
    troubled: Sample | None = None  # the earlier frames of the open incident
    ongoing: Collection[CauseKind] = ()


@dataclass(frozen=True)
class Findings:
    faults: tuple[Fault, ...]
    causes: tuple[Cause, ...]  # of the faults; if there are none, of any drift
    evidence: float  # for the fault that came nearest to its bar, or furthest past it
    bar: float
    covered: Mask | None = None  # the cells of the layout that an obstruction hides


class _Health(NamedTuple):
    correction: Floats


class Detector:
    def __init__(self, reference: Sample, lessons: Lessons, fits: Fits | None = None) -> None:
        self._fits = fits or Fits()
        self._sample, (self._rehearsed, added_from) = reference, lessons
        added = np.arange(len(reference) if added_from is None else added_from, len(reference))
        self._precedents = Precedents(reference, added) if len(added) >= LOOKALIKES else None
        self._exact = ExactRules(reference, over_time=True)
        self._reference = Known.of(reference)
        self.has_fixed_view = has_fixed_view(
            self._reference.healthy(self._reference.outlined).frames
        )

    def fit_ahead(self) -> None:
        _ = self._correction

    def examine(self, batch: Sample, history: History | None = None) -> Findings:
        facts = self._exact.find(batch)
        found = [(Fault(fact.cause.kind, 1), fact.cause) for fact in facts]
        # Frames of a new size can be compared again once the incident holds others like them.
        resized = history is not None and "resolution" in history.ongoing
        unfit = [fact for fact in facts if not (resized and fact.cause.kind == "resolution")]
        live = self._live(batch, unfit)
        case = live and self._case(live, history)
        if not case or (len(unfit) < len(facts) and case.since is None):
            return Findings(*_apart(found), *_EXACT)

        weighed = sorted(map(case.weigh, BARS), key=lambda each: -each.margin)
        weighed = [each for each in weighed if self.has_fixed_view or each.kind != "moved"]
        covered, live_share = None, 1 - concerned(unfit, len(batch)).mean()
        for each in weighed:
            if each.is_fault and all(each.kind != fault.kind for fault, _ in found):
                cause, strength = telling.told(each.kind, each.grounds, live_share)
                found.append((Fault(each.kind, strength, each.sudden), cause))
                if each.kind == "obstruction":
                    covered = telling.covered_area(each.grounds)
        nearest = _EXACT if facts else (weighed[0].evidence, weighed[0].bar)
        if found:
            return Findings(*_apart(found), *nearest, covered)
        return Findings((), (self._likeliest_cause(case.now.distant),), *nearest)

    @cached_property
    def _correction(self) -> Floats:
        if self._rehearsed is not None:
            return self._rehearsed
        blocks = self._sample.blocks
        return self._fits.kept(_Health, lambda: _Health(rehearse_health(blocks))).correction

    def _live(self, batch: Sample, facts: list[Fact]) -> Sample | None:
        """The frames that the exact rules leave, unless they are only the edges of an outage."""
        rows = np.flatnonzero(~concerned(facts, len(batch)))
        if facts and len(rows) < max(LEAST_LIVE, len(batch) / 2):
            return None
        return batch[rows].some(MOST_JUDGED)

    def _case(self, live: Sample, history: History | None) -> Case:
        previous, healthy, troubled, ongoing = history or History()
        near = self._reference
        if healthy is not None:
            past = Known.of(healthy)
            alone = past.outlined and not near.outlined and len(healthy) >= ENOUGH_PAST
            near = past if alone else near + past

        def views(window: Sample) -> Views:
            distant = Evidence(window.blocks, self._reference, self._correction)
            if near is self._reference:
                return Views(distant, distant)
            return Views(Evidence(window.blocks, near, self._correction), distant)

        previous = previous and previous.some(MOST_JUDGED)
        since = previous_since = None
        # An outage leaves no picture to compare with.
        if troubled is not None and not set(ongoing) <= {"blank", "frozen"}:
            pictured = troubled[np.flatnonzero(self._exact.comparable(troubled, live))]
            if len(pictured) >= LOOKALIKES:
                earlier = Known.of(pictured)
                since = Evidence(live.blocks, earlier, self._correction)
                if previous:
                    previous_since = Evidence(previous.blocks, earlier, self._correction)
        # The kind `resolution` stands for a new size, or for a picture that was enlarged.
        if troubled is not None and self._exact.has_new_size(troubled):
            ongoing = [kind for kind in ongoing if kind != "resolution"]

        @cache
        def precedent() -> Evidence | None:
            if self._precedents is None:
                return None
            return Evidence(live.blocks, Known.of(self._precedents.nearest(live)), self._correction)

        return Case(
            now=views(live),
            previous=views(previous) if previous else None,
            since=since,
            previous_since=previous_since,
            precedent=precedent,
            ongoing=ongoing,
            resized=self._exact.has_new_size(live),
            monitored=history is not None,
            has_past=healthy is not None,
            on_vehicle=not self.has_fixed_view,
        )

    def _likeliest_cause(self, evidence: Evidence) -> Cause:
        """Of a drift that is no fault. What has changed in one place is then the scene."""
        family = max((kind for kind in BARS if kind not in _OF_A_PLACE), key=evidence.of)
        if evidence.of(family) < WORTH_NAMING:
            return telling.changed_scene(evidence)
        return telling.told(evidence.likeliest(family), evidence, 1)[0]


def _apart(found: list[tuple[Fault, Cause]]) -> tuple[tuple[Fault, ...], tuple[Cause, ...]]:
    return tuple(fault for fault, _ in found), tuple(cause for _, cause in found)
