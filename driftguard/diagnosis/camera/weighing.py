"""From a window's evidence, against each set of frames that is known, to its faults."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from typing import NamedTuple

from driftguard.diagnosis.camera.alignment import stands_still
from driftguard.diagnosis.camera.evidence import Evidence, family_of
from driftguard.diagnosis.cause import CauseKind


class Bar(NamedTuple):
    """The evidence that makes a fault."""

    alone: float  # in one window
    twice: float  # in each of two running
    distant: float  # against the reference alone, which may be of another season


_NEVER_WEATHER = Bar(0.3, 0.25, 0.6)  # so a third of the frames is enough
# By the first kind of each family.
BARS: dict[CauseKind, Bar] = {
    "blur": Bar(0.55, 0.45, 0.96),
    "noise": _NEVER_WEATHER,
    "compression": _NEVER_WEATHER,
    "darker": Bar(0.85, 0.7, 0.92),
    "brighter": Bar(0.96, 0.88, 0.95),
    "contrast": Bar(0.8, 0.65, 0.92),
    "color": Bar(0.6, 0.45, 0.85),
    "obstruction": Bar(0.8, 0.6, 0.94),
    "moved": Bar(0.55, 0.45, 0.8),
}
# Under this against frames that were accepted as normal, a window shows nothing new.
SEEN_BEFORE = 0.5
# An open fault ends when it is plainly gone, and not when a night hides it.
STILL_THERE, STILL_THERE_AT_A_DISTANCE = 0.1, 0.5
# Against the earlier frames of an incident: something has happened since.
CHANGED_SINCE, CHANGED_TWICE, MOVED_SINCE, PLAINLY_CHANGED_SINCE = 0.4, 0.6, 0.75, 0.9
# On a vehicle these must show in two windows running, unless one is this sure.
_LIKE_SURROUNDINGS, SURE_ON_A_VEHICLE = frozenset({"obstruction", "moved", "color"}), 0.985
# With one of these, the healthy frames are no longer a fair guide to other faults.
_NEW_VIEW = frozenset({"moved", "orientation"})


class Weighed(NamedTuple):
    kind: CauseKind
    evidence: float
    bar: float
    grounds: Evidence
    sudden: bool = False  # it came, or grew, since the incident's earlier frames

    @property
    def margin(self) -> float:
        """From -1, through 0 at the bar, to 1."""
        return (self.evidence - self.bar) / (1 - self.bar if self.is_fault else self.bar)

    @property
    def is_fault(self) -> bool:
        return self.evidence >= self.bar


class Views(NamedTuple):
    """One window's evidence. Each is worked out only if it is asked for."""

    near: Evidence  # against the healthy past and the reference
    distant: Evidence  # against the reference, which no creeping fault can teach anything


@dataclass(frozen=True)
class Case:
    now: Views
    previous: Views | None
    since: Evidence | None  # against the open incident's frames
    previous_since: Evidence | None  # the window before, against the same
    precedent: Callable[[], Evidence | None]  # against the likest frames that were accepted
    ongoing: Collection[CauseKind]
    resized: bool  # as the open incident has told. The size is no part of `ongoing`
    monitored: bool
    has_past: bool  # else there is no telling how long ago the reference was taken
    on_vehicle: bool

    def weigh(self, family: CauseKind) -> Weighed:
        bar = BARS[family]
        for kind in family_of(family):
            if kind in self.ongoing:
                return self._continuing(kind, bar)
        found = self._beside_the_open_faults(family, bar)
        precedent = self.precedent() if found.is_fault else None
        # Frames without the structure block cannot speak for what only that block shows.
        if precedent is None or precedent.frames.outlined < found.grounds.frames.outlined:
            return found
        seen_before = precedent.of(family) < min(SEEN_BEFORE, bar.twice)
        return found._replace(evidence=precedent.of(family)) if seen_before else found

    def _beside_the_open_faults(self, family: CauseKind, bar: Bar) -> Weighed:
        found = self._afresh(family, bar)
        if self.since is None:
            return found
        # The side effects of an open fault were there from its start, and are no second fault.
        step = self.since.of(family)
        # Any new view has plain parts where the old one had none, and a new size other detail.
        rescaled = self.resized or "resolution" in self.ongoing
        crept = family != "obstruction" and not rescaled and self._has_crept(family, bar)
        new_view = rescaled or not _NEW_VIEW.isdisjoint(self.ongoing)
        if new_view and not crept and self.now.near.of(family) >= STILL_THERE:
            twice = max(bar.twice, CHANGED_TWICE)
            again = self.previous_since and self.previous_since.of(family) >= twice
            least = twice if again else max(bar.alone, PLAINLY_CHANGED_SINCE)
            return Weighed(self.since.likeliest(family), step, least, self.since, True)
        if found.is_fault and step < CHANGED_SINCE and not self._has_crept(family, bar):
            return found._replace(evidence=step, bar=CHANGED_SINCE)
        return found._replace(sudden=True)

    def _afresh(self, family: CauseKind, bar: Bar) -> Weighed:
        near, distant = self.now
        if not self.has_past:
            bar = bar._replace(alone=(bar.alone + bar.distant) / 2, twice=bar.alone)
        found = Weighed(near.likeliest(family), near.of(family), bar.alone, near)
        if self.on_vehicle and family in _LIKE_SURROUNDINGS:
            return self._while_the_scene_moves(found, bar)
        if found.is_fault or self.previous is None:
            return found
        if found.evidence >= bar.twice and self.previous.near.of(family) >= bar.twice:
            return found._replace(bar=bar.twice)
        if self._has_crept(family, bar):
            return Weighed(distant.likeliest(family), distant.of(family), bar.distant, distant)
        return found

    def _while_the_scene_moves(self, found: Weighed, bar: Bar) -> Weighed:
        """A wall that a vehicle stops at, or passes, looks like a fault for only so long."""
        if stands_still(self.now.near.frames):
            return found._replace(evidence=0)
        if not self.monitored:
            return found
        if self.previous is None or stands_still(self.previous.near.frames):
            return found._replace(bar=SURE_ON_A_VEHICLE)
        if self._has_crept(found.kind, bar):
            distant = self.now.distant
            return found._replace(evidence=distant.of(found.kind), bar=bar.distant, grounds=distant)
        twice = self.previous.near.of(found.kind) >= bar.alone
        return found if twice else found._replace(bar=SURE_ON_A_VEHICLE)

    def _has_crept(self, family: CauseKind, bar: Bar) -> bool:
        windows = (self.now, self.previous)
        return all(views and views.distant.of(family) >= bar.distant for views in windows)

    def _continuing(self, kind: CauseKind, bar: Bar) -> Weighed:
        near, distant = self.now
        evidence = near.of(kind)
        if evidence < STILL_THERE and distant.of(kind) >= STILL_THERE_AT_A_DISTANCE:
            return Weighed(kind, distant.of(kind), STILL_THERE_AT_A_DISTANCE, distant)
        # A repair changes the picture too, but towards the healthy one.
        step = self.since.of(kind) if self.since and evidence >= bar.alone else 0
        sudden = step >= (MOVED_SINCE if kind == "moved" else PLAINLY_CHANGED_SINCE)
        return Weighed(kind, evidence, STILL_THERE, near, sudden)
