"""Which images look alike, and the few of a reference that stand for all that it has seen."""

from collections.abc import Iterable

import numpy as np

from driftguard.diagnosis.traits import DARK, Floats, flat, pattern
from driftguard.features.blocks import layout
from driftguard.features.scores import Scores
from driftguard.stats.sample import Rows

MOST_CLOSE_UPS = 12
CLOSE_UP_BYTES = 1_900_000  # in all
_MOST_COMPARED = 300


def looks(scores: Scores, *, with_light: bool = True) -> Floats:
    """A row for each image, to measure `unlikeness` between."""
    if "layout" not in scores.table:
        return scores.table.column("nll")[:, None]
    block = scores.table.block("layout")
    cells = layout.grid(block, "brightness")
    parts = [flat(pattern(cells))]
    if with_light:
        level = cells.mean(axis=(1, 2))[:, None] + DARK
        parts += [flat(np.log(cells + DARK))]
        parts += [4 * flat(layout.grid(block, name)) / level for name in ("red_cast", "blue_cast")]
    return np.hstack(parts)


def unlikeness(these: Floats, those: Floats) -> Floats:
    """(these, those). Not squared, so that a cover on a part of the frame does not decide."""
    return np.array([np.abs(those - one).mean(axis=1) for one in these])


def standing_for(scores: Scores, candidates: Rows) -> Rows:
    """Each in turn is the candidate that most shortens the way from all images to a chosen one."""
    if not len(candidates):
        return candidates
    candidates = _thinned(candidates)
    ways = unlikeness(looks(scores[candidates]), looks(scores[_thinned(np.arange(len(scores)))]))
    shortest = np.full(ways.shape[1], np.inf)
    chosen: list[int] = []
    for _ in range(min(MOST_CLOSE_UPS, len(candidates))):
        totals = np.minimum(ways, shortest).sum(axis=1)
        totals[chosen] = np.inf
        chosen.append(int(totals.argmin()))
        shortest = np.minimum(shortest, ways[chosen[-1]])
    return candidates[chosen]


def with_few_close_ups(scores: Scores) -> Scores:
    """As many as a reference has room for."""
    close_ups = scores.table.close_ups()
    rows = standing_for(scores, np.flatnonzero(scores.table.has_close_up())).tolist()
    fitting = _within_budget(sum(map(len, close_ups[row])) for row in rows)
    return scores.with_close_ups({row: close_ups[row] for row in rows[:fitting]})


def _within_budget(sizes: Iterable[int]) -> int:
    return int(np.sum(np.cumsum([*sizes]) <= CLOSE_UP_BYTES))


def _thinned(rows: Rows) -> Rows:
    return rows[:: -(-len(rows) // _MOST_COMPARED)]
