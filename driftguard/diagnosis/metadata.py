"""Whether one value of a metadata column accounts for a shift."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import ndtr

from driftguard.diagnosis.cause import Explanation
from driftguard.stats.shift_scores import ShiftScores

ALPHA = 0.01  # for all columns and values together
MIN_UNITS = 3  # with the value, and without it
MOST_OF_THE_SHIFT, TIMES_THE_REST = 0.75, 3.0
REST_IS_USUAL_WITHIN = 2.5  # standard errors
NEGLIGIBLE_REST = 0.1  # of the shift with the value
WHOLE_BATCH = 0.9
# A lot or a day is new in every batch, and so explains none.
FEW_VALUES = 5
_A_TIME = re.compile(r"\d{4}[-/]?\d\d[-/]?\d\d|\d\d?[./]\d\d?[./]\d{4}|\d\d?:\d\d|^1\d{9}")
SHARP_SEPARATION = 0.97  # the chance that a unit with the value has moved more than one without
MAX_NAMED = 3

Columns = Mapping[str, Sequence[Any]]  # a cell for each unit
Mask = NDArray[np.bool_]
Times = NDArray[np.intp]


class _Value(NamedTuple):
    column: str
    text: str
    inside: Mask
    usual_inside: Mask | None  # among the held-out units; None if they lack the column


def explain_by_metadata(
    scores: ShiftScores, batch: Columns, held_out: Columns, times: Times | None = None
) -> tuple[Explanation, ...]:
    """The best explanation first, then any that picks out just the same images.

    times: Each unit's place in time, where neighbours are alike.
    """
    values = [value for column in batch for value in _values(column, batch, held_out)]
    ranks = _ranks(scores.batch)
    found = [(v, e) for v in values if (e := _within_the_batch(v, scores, ranks, len(values)))]
    if times is not None:
        found = [(v, e) for v, e in found if not _a_coincidence(v, ranks, times, held_out)]
    found = found or [
        (v, e) for v in values if (e := _of_the_whole(v, scores, held_out, len(values)))
    ]
    if not found:
        return ()
    found.sort(key=lambda pair: (pair[1].p_value, pair[1].column))
    alike = [each for value, each in found if (value.inside == found[0][0].inside).all()]
    return tuple(alike[:MAX_NAMED])


def _values(column: str, batch: Columns, held_out: Columns) -> Iterator[_Value]:
    cells = _spelled(batch[column])
    usual = _spelled(held_out[column]) if column in held_out else None
    for spelling, count in Counter(cells.tolist()).items():
        if spelling and count >= MIN_UNITS:
            inside = cells == spelling
            text = str(batch[column][int(inside.argmax())])
            yield _Value(column, text, inside, None if usual is None else usual == spelling)


def _within_the_batch(
    value: _Value, scores: ShiftScores, ranks: NDArray[np.float64], n_tests: int
) -> Explanation | None:
    p_value = _rank_sum_p_value(ranks, value.inside) * n_tests
    if p_value > ALPHA:
        return None
    inside, rest = scores.batch[value.inside], scores.batch[~value.inside]
    error = np.sqrt(1 / len(rest) + 1 / len(scores.held_out))
    if inside.mean() < REST_IS_USUAL_WITHIN * np.sqrt(1 / len(inside) + 1 / len(scores.held_out)):
        return None
    share = inside.sum() / (inside.sum() + max(0.0, rest.sum()))
    found = Explanation(value.column, value.text, "all", len(inside), min(1.0, p_value))
    if rest.mean() <= NEGLIGIBLE_REST * inside.mean() and share >= WHOLE_BATCH:
        return found
    if inside.mean() < TIMES_THE_REST * rest.mean():
        return None
    if rest.mean() <= REST_IS_USUAL_WITHIN * error:
        return found
    return replace(found, extent="most") if share >= MOST_OF_THE_SHIFT else None


def _of_the_whole(
    value: _Value, scores: ShiftScores, held_out: Columns, n_tests: int
) -> Explanation | None:
    """Nearly every image has the value, so the reference must show what the others are like."""
    if value.usual_inside is None or value.inside.mean() < WHOLE_BATCH:
        return None
    if value.usual_inside.any():
        p_value = _rank_sum_p_value(_ranks(scores.held_out), value.usual_inside) * n_tests
        rose = value.usual_inside.mean() < WHOLE_BATCH * value.inside.mean()
        there = scores.held_out[value.usual_inside].mean()
        if not rose or p_value > ALPHA or there < MOST_OF_THE_SHIFT * scores.batch.mean():
            return None
        return Explanation(value.column, value.text, "all", int(value.inside.sum()), p_value)
    if not any(_spelled(held_out[value.column])) or _keeps_changing(value, held_out):
        return None
    sides = np.r_[value.usual_inside, value.inside]
    p_value = _rank_sum_p_value(_ranks(np.r_[scores.held_out, scores.batch]), sides) * n_tests
    if p_value > ALPHA:
        return None
    return Explanation(value.column, value.text, "new", int(value.inside.sum()), p_value)


def _a_coincidence(
    value: _Value, ranks: NDArray[np.float64], times: Times, held_out: Columns
) -> bool:
    """A fault that begins within a window falls under whichever value comes last."""
    inside = value.inside[np.argsort(times)]
    if np.sum(inside[1:] != inside[:-1]) > 2:  # it comes and goes
        return False
    separation = 0.5 + (ranks[value.inside].mean() - ranks[~value.inside].mean()) / len(ranks)
    return bool(separation < SHARP_SEPARATION or _keeps_changing(value, held_out))


def _keeps_changing(value: _Value, held_out: Columns) -> bool:
    known = set(_spelled(held_out.get(value.column, ())).tolist()) - {""}
    return len(known) > FEW_VALUES or _A_TIME.search(value.text) is not None


def _rank_sum_p_value(ranks: NDArray[np.float64], inside: Mask) -> float:
    """That the units inside rank no higher than the rest."""
    count, chosen = len(ranks), int(inside.sum())
    if min(chosen, count - chosen) < MIN_UNITS or not ranks.std():
        return 1.0
    error = ranks.std() * np.sqrt((count - chosen) / (chosen * (count - 1)))
    return float(ndtr((ranks.mean() - ranks[inside].mean()) / error))


def _ranks(values: NDArray[np.float32]) -> NDArray[np.float64]:
    ordered = np.sort(values)
    return (np.searchsorted(ordered, values) + np.searchsorted(ordered, values, "right")) / 2


def _spelled(cells: Sequence[Any]) -> NDArray[np.object_]:
    """So that 3, 3.0 and "3" are one value, whichever kind of file each came from."""
    return np.array(["" if c is None else str(c).removesuffix(".0") for c in cells], object)
