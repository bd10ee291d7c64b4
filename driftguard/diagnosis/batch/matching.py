"""The rehearsed faults that best account for a batch, and whether they account for enough."""

from functools import reduce
from typing import NamedTuple

import numpy as np

from driftguard.diagnosis.batch.covers import CoveredPlace, CoverSearch
from driftguard.diagnosis.batch.effects import effects
from driftguard.diagnosis.batch.imagining import REARRANGEMENTS, Hypothesis, Images, covering
from driftguard.diagnosis.batch.mixture import STRAYS, chances, gain, gains
from driftguard.diagnosis.batch.rehearsal import Model, Rehearsal
from driftguard.diagnosis.batch.shift import Shift, shift_left
from driftguard.diagnosis.traits import Floats

# In log likelihood: what the best of all the faults gains on a healthy batch by chance, and what
# a cover gains on top, as its place and outline are fitted to the batch.
MIN_GAIN = 9
COVER_COST = 4
# The most that may be left of the batch's shift, against what the faults account for.
MAX_LEFT, MAX_LEFT_OF_SAME_SUBJECTS = 0.75, 1.5
OF_FINE_DETAIL, MAX_LEFT_BY_OTHER_KIND = ("blur", "noise", "compression"), 0.3
# A second fault must leave under this share of what the first left.
MAX_LEFT_BY_SECOND = 0.6
MAX_LEFT_BY_PAIR = 0.1
MIN_LEFT_FOR_SECOND = 0.04
# The specimens that fit best are tried again, weaker and stronger.
SHORTLIST = 3
STRENGTHS = (1, 0.75, 1.3)
# A second fault is tried on a few images, to choose a few specimens for a full rehearsal.
TRIAL_IMAGES = 4
FINALISTS = 2
# A pair that gains this many times as much as one fault is worth a search of all their specimens.
PROMISING = 1.5


class Match(NamedTuple):
    faults: tuple[Hypothesis, ...]
    affected: Floats  # each image's chance of having them


class _Fit(NamedTuple):
    model: Model
    affected: Floats
    gain: float


class Matcher:
    def __init__(self, rehearsal: Rehearsal, covers: CoverSearch, batch: Images) -> None:
        self._rehearsal, self._cover_search, self._batch = rehearsal, covers, batch
        self._features = rehearsal.features(batch)
        logs, self._usual = rehearsal.logs(self._features)
        self._gains = gains(logs - self._usual[:, None])
        cover = covers.best(batch.cells)
        self._covers = [covering(cover)] if cover else []
        self._place = cover and CoveredPlace(cover, rehearsal.usual.images.cells, batch.cells)

    def faults(self) -> list[Match] | None:
        """None if the batch has shifted in a way that no one or two faults make."""
        single = self._single()
        shift = self._shift([single])
        if single.gain < MIN_GAIN:
            return None if shift.is_real else []
        most = MAX_LEFT if shift.layout_changed else MAX_LEFT_OF_SAME_SUBJECTS
        chosen = [single] if shift.leaves_under(most) else []
        explained, left, error, doubt = shift.whole
        if left > max(error, MIN_LEFT_FOR_SECOND * explained):
            least = min(MAX_LEFT_BY_SECOND * left, left - doubt)
            for fits in (self._together(single), self._apart(single)):
                both = self._shift(fits)
                added = sum(fit.gain for fit in fits) - single.gain
                # Two faults can imitate most subjects' tone and detail, but not their layout.
                placed = any(f.cover or f.rearranges for fit in fits for f in fit.model.faults)
                if (
                    added > 2 * MIN_GAIN
                    and (placed or not both.layout_changed)
                    and both.whole.left < least
                    and both.leaves_under(MAX_LEFT_BY_PAIR)
                ):
                    chosen, least = fits, both.whole.left
        chosen = chosen or self._of_another_kind(single)
        return [Match(self._by_size(fit.model), fit.affected) for fit in chosen] or None

    def _of_another_kind(self, single: _Fit) -> list[_Fit]:
        """A mild fault's images may look likeliest under one that does not make their shift."""
        for kind in OF_FINE_DETAIL:
            specimens = [fault for fault in self._best_specimens() if fault.kind == kind]
            if not specimens or kind == single.model.faults[0].kind:
                continue
            fit = self._best([self._rehearsal.model(fault) for fault in _varied(specimens)])
            if fit.gain >= MIN_GAIN and self._shift([fit]).leaves_under(MAX_LEFT_BY_OTHER_KIND):
                return [fit]
        return []

    def _best_specimens(self) -> list[Hypothesis]:
        rows = np.argsort(-self._gains[: -len(REARRANGEMENTS)], kind="stable")
        return [self._rehearsal.specimens[row] for row in rows]

    def _single(self) -> _Fit:
        faults = (*_varied(self._best_specimens()), self._rearrangement(), *self._covers)
        return self._best([self._rehearsal.model(fault) for fault in faults])

    def _rearrangement(self) -> Hypothesis:
        return REARRANGEMENTS[self._gains[-len(REARRANGEMENTS) :].argmax()]

    def _together(self, single: _Fit) -> list[_Fit]:
        """The first fault is then chosen again, as it was stretched to stand for both."""
        pair = self._added_to(single.model, single.affected)
        again = self._added_to(self._rehearsal.model(pair.model.faults[1]), pair.affected)
        pair = max(pair, again, key=lambda fit: fit.gain)
        if pair.gain > PROMISING * single.gain:
            pair = reduce(self._with_best_specimen, (1, 0, 1), pair)
        return [pair]

    def _with_best_specimen(self, pair: _Fit, position: int) -> _Fit:
        """Of the same kind as one of its faults, with the other left as it is."""
        faults, rehearsal = pair.model.faults, self._rehearsal
        before, kind, after = faults[:position], faults[position].kind, faults[position + 1 :]
        alike = [fault for fault in rehearsal.specimens if fault.kind == kind and not fault.resaved]
        models = [rehearsal.model(*before, fault, *after) for fault in alike]
        models.sort(key=lambda model: -gain(self._log_ratios(model)))
        varied = _varied([model.faults[position] for model in models])
        return self._best([pair.model, *(rehearsal.model(*before, f, *after) for f in varied)])

    def _apart(self, single: _Fit) -> list[_Fit]:
        """With another fault in other images."""
        others = np.flatnonzero(single.affected < 0.5)
        if len(others) <= STRAYS:
            return [single]
        fit = Matcher(self._rehearsal, self._cover_search, self._batch.take(others))._single()
        affected = np.zeros(len(single.affected))
        affected[others] = fit.affected
        return [single, fit._replace(affected=affected)]

    def _added_to(self, base: Model, affected: Floats) -> _Fit:
        (first,) = base.faults
        rehearsal, traits = self._rehearsal, base.images.traits[:TRIAL_IMAGES]
        others = [f for f in rehearsal.specimens if f.kind != first.kind and not f.resaved]
        tiled = np.tile(traits, (len(others), 1))
        rows = np.repeat(np.array([fault.specimen for fault in others]), len(traits))
        moves = rehearsal.scaled(tiled + effects(tiled, rows, False)[0]) - rehearsal.scaled(tiled)
        moves = moves.reshape(len(others), len(traits), -1).mean(axis=1)
        seen = np.average(self._features.traits, axis=0, weights=affected + 1e-9)
        whitening = rehearsal.whitening(rehearsal.usual.features.traits, base.features.traits)
        misfits = np.square((seen - base.features.traits.mean(axis=0) - moves) @ whitening).sum(1)
        by_kind: dict[str, list[Hypothesis]] = {}
        for row in np.argsort(misfits, kind="stable"):
            by_kind.setdefault(others[row].kind, []).append(others[row])
        finalists = [f for kind in list(by_kind.values())[:FINALISTS] for f in kind[:SHORTLIST]]
        seconds = [*finalists, self._rearrangement(), *self._covers]
        return self._best([rehearsal.model(first, f) for f in seconds if f.kind != first.kind])

    def _best(self, models: list[Model]) -> _Fit:
        ratios = [self._log_ratios(model) for model in models]
        net = [gain(r) - COVER_COST * m.covered for m, r in zip(models, ratios, strict=True)]
        best = int(np.argmax(net))
        return _Fit(models[best], chances(ratios[best]), net[best])

    def _log_ratios(self, model: Model) -> Floats:
        by_traits = model.log(self._features) - self._usual
        if self._place is None:
            return by_traits
        by_place = self._place.log_ratios(model.images.cells)
        # What a cover does to the traits depends on what it hides, which the network cannot know.
        alone = model.covered and len(model.faults) == 1
        return max(by_traits + by_place, by_place if alone else by_traits, key=gain)

    def _shift(self, fits: list[_Fit]) -> Shift:
        return shift_left(self._rehearsal, self._batch, [fit[:2] for fit in fits])

    def _by_size(self, model: Model) -> tuple[Hypothesis, ...]:
        """The fault that accounts for more by itself comes first."""
        if len(model.faults) == 1:
            return model.faults
        alone = [self._best([self._rehearsal.model(fault)]).gain for fault in model.faults]
        return model.faults[:: 1 if alone[0] >= alone[1] else -1]


def _varied(best_first: list[Hypothesis]) -> list[Hypothesis]:
    return [fault._replace(strength=by) for fault in best_first[:SHORTLIST] for by in STRENGTHS]
