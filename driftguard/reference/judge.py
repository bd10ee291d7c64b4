"""From a batch's scores to the verdict."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis.explain import Explainer
from driftguard.errors import warn
from driftguard.features.scores import Scores
from driftguard.reference.criteria import Criteria
from driftguard.reference.illustrator import EXAMPLES, ReferenceExhibits, examples, showable_rows
from driftguard.reference.result import ReferenceInfo, Result, TestFigures
from driftguard.reference.summary import drift_summary, ok_summary, too_few_summary
from driftguard.stats import time_order as stretches
from driftguard.stats.comparison import DESCRIPTIONS, Comparison, Side
from driftguard.stats.dependence import looks_dependent
from driftguard.stats.effect import effect_size
from driftguard.stats.permutation import Calibrated, permutation_test, smallest_p_value
from driftguard.stats.sample import Rows, Sample
from driftguard.stats.split import Split

MIN_UNITS = 5
# A file saved twice is no evidence. More copies than this are: the camera has frozen.
MAX_INNOCENT_COPIES = 3
NOTABLE_SKIPPED_SHARE = 0.1


class Judge:
    def __init__(self, scores: Scores, info: ReferenceInfo, keep_pixels: bool) -> None:
        self._scores = scores
        self._info = info
        self._keep_pixels = keep_pixels
        self.sample = Sample.of(scores)
        self.split = Split(self.sample)

    def check(self, scores: Scores, criteria: Criteria) -> Result:
        undecided = self._undecided(scores, criteria)
        if not len(scores):
            return undecided
        sample = Sample.of(scores)
        order = sample.shuffled()
        # In an order of our own from here on, so that the input's cannot touch even the last bit.
        batch = sample[order]
        projection = self.split.projector.place(batch)
        novelty_p_values = self.split.novelty_p_values(projection)
        as_given = np.argsort(order)
        per_image = undecided._images.assign(
            novelty=projection.novelty[as_given], novelty_p_value=novelty_p_values[as_given]
        )
        undecided = replace(undecided, _images=per_image)

        by_time = criteria.consecutive and self._varies_over_time(batch.groups is not None)
        counted = _without_stray_copies(batch.digests)
        side = Side(projection[counted], batch[counted].unit_starts())
        if by_time and len(side.unit_starts) < MIN_UNITS:
            side = Side(side.projection, np.arange(len(counted)))
        if reason := self._too_few(side, scores, criteria, by_time):
            return replace(undecided, summary=reason)
        if not by_time and batch.groups is None and looks_dependent(projection[as_given]):
            warn(
                "The batch's images look dependent: neighbours are alike. That is harmless if they "
                "are sorted by kind, or if a fault began among them. Frames of a video, though, "
                "raise false alarms: give their groups (groups=, --group-column or "
                "--group-pattern), or check them against a reference in time order."
            )

        comparison = Comparison(self.split.held_out, side, self.split.fitted_nll)
        figures, calibrated = self._run_tests(comparison, batch, criteria, by_time)
        effect = effect_size(comparison, novelty_p_values, len(self.split.held_out.projection))
        if criteria.kl_threshold is None:
            drifted = calibrated.p_value <= criteria.alpha and effect > criteria.min_effect
        else:
            figures[0] = replace(figures[0], threshold=criteria.kl_threshold)
            drifted = figures[0].statistic > criteria.kl_threshold
        most_novel = _most_novel(projection.novelty, batch.digests)
        novel = examples(scores, order[most_novel], novelty_p_values[most_novel], self._keep_pixels)
        result = replace(
            undecided,
            status="drift" if drifted else "ok",
            p_value=calibrated.p_value,
            score=calibrated.score,
            kl=figures[0].statistic,
            effect=effect,
            causes=self._explainer.explain(batch, novelty_p_values, by_time) if drifted else (),
            calibration="time_order" if by_time else "permutation",
            tests=tuple(figures),
            _exhibits=self._exhibits.beside(scores, comparison.kernel, novel),
        )
        return replace(result, summary=drift_summary(result) if drifted else ok_summary(result))

    @cached_property
    def images_look_dependent(self) -> bool:
        first_copies = np.sort(np.unique(self.sample.digests, return_index=True)[1])
        return looks_dependent(self.split.projector.place(self.sample[first_copies]))

    @cached_property
    def groups_look_dependent(self) -> bool:
        if self.sample.groups is None:
            return self.images_look_dependent
        firsts = np.sort(np.unique(self.sample.groups, return_index=True)[1])
        return looks_dependent(self.split.projector.place(self.sample[firsts]))

    def stray_names(self) -> list[str]:
        """Of the images that checks in time order leave out of the reference."""
        by_time = self._varies_over_time(self.sample.groups is not None)
        return self._scores[self._stretches.strays].names if by_time else []

    def _varies_over_time(self, batch_has_groups: bool) -> bool:
        """Where it does not, permutation is exact and catches more."""
        if len(self.sample) < stretches.MIN_IMAGES:
            return False
        return self.groups_look_dependent if batch_has_groups else self.images_look_dependent

    def _too_few(self, side: Side, scores: Scores, criteria: Criteria, by_time: bool) -> str | None:
        units, held_out = len(side.unit_starts), len(self.split.held_out.unit_starts)
        if units < MIN_UNITS:
            return too_few_summary(scores, units, MIN_UNITS)
        smallest = 2 * smallest_p_value(units, held_out)  # with room for the draws' own error
        if by_time or criteria.kl_threshold is not None or smallest <= criteria.alpha:
            return None
        return (
            f"The reference is too small for alpha {criteria.alpha:g}: with {units} independent "
            f"images to check, it can show no p-value under {smallest:.2g}. Add images to either, "
            "or raise alpha."
        )

    def _run_tests(
        self, comparison: Comparison, batch: Sample, criteria: Criteria, by_time: bool
    ) -> tuple[list[TestFigures], Calibrated]:
        names = self._stretches.names if by_time else comparison.names
        kl_alone = criteria.tests == "kl" or criteria.kl_threshold is not None
        deciding = np.array([name == "kl" or not kl_alone for name in names])
        if by_time:
            calibrated = self._stretches.test(batch, criteria.alpha, deciding)
        else:
            # Only the content view sees meaning, so it counts as much as all the others together.
            weights = np.where(np.equal(names, "content"), len(names) - 1.0, 1.0) * deciding
            calibrated = permutation_test(comparison, criteria.alpha, weights)
        columns = (calibrated.statistics, calibrated.thresholds, calibrated.p_values)
        figures = [
            TestFigures(name, DESCRIPTIONS[name], *(float(column[row]) for column in columns))
            for row, name in enumerate(names)
            if deciding[row]
        ]
        return figures, calibrated

    def _undecided(self, scores: Scores, criteria: Criteria) -> Result:
        return Result(
            status="insufficient_data",
            p_value=1.0,
            score=0.0,
            kl=0.0,
            effect=0.0,
            causes=(),
            n_images=len(scores),
            skipped=scores.skipped,
            summary=too_few_summary(scores, len(scores), MIN_UNITS),
            alpha=criteria.alpha,
            min_effect=criteria.min_effect,
            calibration="permutation",
            tests=(),
            notes=self._notes(scores, criteria),
            reference=self._info,
            _images=scores.to_pandas().assign(novelty=0.0, novelty_p_value=1.0),
            _exhibits=None,
        )

    def _notes(self, scores: Scores, criteria: Criteria) -> tuple[str, ...]:
        notes = []
        if criteria.kl_threshold is not None:
            notes.append("The verdict follows a fixed KL threshold, so alpha does not apply.")
        if not criteria.consecutive and self.sample.groups is None and self.images_look_dependent:
            notes.append(
                "The reference's images follow on from each other. If this batch is one stretch of "
                "one camera, drift may be a false alarm: build the reference as ordered."
            )
        if len(scores.skipped) > NOTABLE_SKIPPED_SHARE * len(scores) > 0:
            notes.append(f"{len(scores.skipped):,} unreadable files have no part in the verdict.")
        return tuple(notes)

    @cached_property
    def _stretches(self) -> stretches.TimeOrderCalibrator:
        return stretches.TimeOrderCalibrator(self.sample)

    @cached_property
    def _explainer(self) -> Explainer:
        return Explainer(self.sample)

    @cached_property
    def _exhibits(self) -> ReferenceExhibits:
        rows = showable_rows(self._scores)
        p_values = self.split.novelty_p_values(self.split.projector.place(self.sample[rows]))
        most_usual = np.argsort(-p_values, kind="stable")[:EXAMPLES]
        typical = examples(self._scores, rows[most_usual], p_values[most_usual], self._keep_pixels)
        return ReferenceExhibits(self._scores, typical)


def _without_stray_copies(digests: NDArray[np.int64]) -> Rows:
    _, first, which, copies = np.unique(digests, True, True, True)
    return np.union1d(first, np.flatnonzero(copies[which] > MAX_INNOCENT_COPIES))


def _most_novel(novelty: NDArray[np.float32], digests: NDArray[np.int64]) -> Rows:
    distinct = np.unique(digests, return_index=True)[1]
    return distinct[np.argsort(-novelty[distinct], kind="stable")[:EXAMPLES]]
