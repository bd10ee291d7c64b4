"""What the network reads of some frames beside the healthy ones, in figures of about unit size."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from driftguard.diagnosis.camera.alignment import Alignment, turn_fits
from driftguard.diagnosis.camera.frames import (
    BLUE,
    BRIGHTNESS,
    COARSE,
    FINE,
    RED,
    Edges,
    less_median,
    pooled,
    unit,
)
from driftguard.diagnosis.camera.lookalikes import Pairs
from driftguard.diagnosis.traits import Floats, flat
from driftguard.features.blocks.structure import CELLS

# In logarithms and tints alike: a change that begins to show, and one that rounding could make.
SLIGHT, NEGLIGIBLE = 0.08, 0.02
_RANKS = (np.array([0.02, 0.15, 0.5, 0.85, 0.98]) * CELLS**2).astype(int)
_LEVELS = [BRIGHTNESS, FINE, COARSE]


class Symptoms(NamedTuple):
    by_frame: Floats  # (frames, figures)
    by_place: Floats  # (maps, 12, 12), over all the frames: what is on the lens stays put

    @classmethod
    def of(cls, pairs: Pairs) -> "Symptoms":
        parts = (*_of_traits(pairs), *_of_maps(pairs), *_of_colors(pairs), *_of_view(pairs))
        by_frame = [np.broadcast_to(part, (len(pairs.now), part.shape[-1])) for part in parts]
        return cls(
            np.concatenate(by_frame, axis=1, dtype=np.float32),
            np.concatenate([*_lasting_changes(pairs), *_places(pairs)], dtype=np.float32),
        )


def _of_traits(pairs: Pairs) -> Iterator[Floats]:
    healthy, now = pairs.healthy, pairs.now.traits
    change = now - pairs.usual.traits
    among_lookalikes = healthy.frames.traits[pairs.lookalikes].std(axis=1)
    yield _sized(change)
    yield _sized(change, among_lookalikes + NEGLIGIBLE)
    yield _sized(now - healthy.mean.traits, healthy.trait_spread + NEGLIGIBLE)
    yield _sized(now - now.clip(*healthy.trait_range))
    yield pairs.usual.traits


def _of_maps(pairs: Pairs) -> Iterator[Floats]:
    cells = pairs.changes.reshape(*pairs.changes.shape[:2], -1)
    yield flat(_sized(np.sort(cells, axis=2)[..., _RANKS]))
    yield _sized(pairs.tone_slope)[:, None]
    # A cloud dims some tones and not others; a loss of light dims them all.
    by_tone = np.argsort(flat(pairs.usual.maps[:, BRIGHTNESS]), axis=1)[:, None]
    ordered = np.take_along_axis(cells[:, [BRIGHTNESS, COARSE, RED, BLUE]], by_tone, axis=2)
    yield flat(_sized(ordered.reshape(*ordered.shape[:2], 4, -1).mean(axis=3)))
    # Fog takes the distance, which is mostly up; haze on the lens takes everything.
    yield flat(_sized(cells[:, _LEVELS].reshape(len(cells), len(_LEVELS), 3, -1).mean(axis=3)))


def _of_colors(pairs: Pairs) -> Iterator[Floats]:
    """How well the tints match as they are, and with red and blue swapped."""
    usual, healthy = (
        f.maps[:, [RED, BLUE], 1::3, 1::3] for f in (pairs.usual, pairs.healthy.frames)
    )
    for order in ([RED, BLUE], [BLUE, RED]):
        now = pairs.now.maps[:, order, 1::3, 1::3]
        gaps = np.abs(flat(now - usual)).mean(axis=1)
        least = np.abs(flat(now)[:, None] - flat(healthy)).mean(axis=2).min(axis=1)
        yield np.log(np.column_stack([gaps, least]) + NEGLIGIBLE / 4)
        # A cast moves every part alike, and leaves which parts are the redder.
        ours, theirs = (unit(_centred(tints[:, 0] - tints[:, 1])) for tints in (now, usual))
        yield (ours * theirs).sum(axis=1, keepdims=True)


def _of_view(pairs: Pairs) -> Iterator[Floats]:
    now, healthy = pairs.now, pairs.healthy
    yield np.array([healthy.steadiness, now.outlined, np.log(len(now))])
    yield np.take_along_axis(pairs.likeness, pairs.lookalikes[:, [0, -1]], axis=1)
    usual_edges = pairs.usual.edges
    # Lookalikes that agree with each other leave strong edges in their mean.
    strengths = [np.abs(e).mean(axis=(1, 2)) for e in (now.edges, usual_edges)]
    strengths.append(np.abs(healthy.frames.edges[pairs.lookalikes]).mean(axis=(1, 2, 3)))
    yield np.log(np.column_stack(strengths) + NEGLIGIBLE)
    lasting = now.edges.mean(axis=0, keepdims=True)  # clouds and traffic cancel out
    for edges in (usual_edges, healthy.mean.edges):
        yield _alignment(now.edges, edges)
        yield _alignment(lasting, edges.mean(axis=0, keepdims=True))
    for fits in turn_fits(now, healthy):
        yield fits[:, :1]
        yield _sized(fits[:, 1:] - fits[:, :1])


def _alignment(now: Edges, usual: Edges) -> Floats:
    alignment = Alignment.between(now, usual)
    still = alignment.by_warp[:, :1]
    near = alignment.by_shift[:, [0, 0, 1, -1], [1, -1, 0, 0]].max(axis=1)
    best, shift = alignment.best_shifts()
    moved = np.column_stack([near, best, alignment.by_warp[:, 1:].max(axis=1)])
    return np.column_stack([still, _sized(moved - still), _sized(np.hypot(*shift.T))])


def _lasting_changes(pairs: Pairs) -> Iterator[Floats]:
    changes = np.concatenate([less_median(pairs.changes[:, :6]), pairs.changes[:, 6:]], axis=1)
    mean = changes.mean(axis=0)
    among_lookalikes = pairs.healthy.frames.patterns[:, _LEVELS][pairs.lookalikes].std(axis=1)
    yield _sized(mean)
    yield _sized(mean[_LEVELS], among_lookalikes.mean(axis=0) + NEGLIGIBLE)
    # Someone who passes changes a place in some frames, and dirt in all.
    yield _sized(np.clip(0, changes.min(axis=0), changes.max(axis=0))[[FINE, COARSE, 6, 7, 8]])
    yield _sized(changes[:, [FINE, 6]].std(axis=0), NEGLIGIBLE)


def _places(pairs: Pairs) -> Iterator[Floats]:
    now, healthy = pairs.now, pairs.healthy
    levels = now.patterns[:, _LEVELS]
    mean = levels.mean(axis=0)
    low, middle, high = healthy.pattern_range[:, _LEVELS]
    spread = healthy.pattern_spread[_LEVELS]
    yield 2 * mean
    yield 2 * pairs.usual.patterns[:, _LEVELS].mean(axis=0)
    yield _sized(mean - middle, spread + NEGLIGIBLE)
    yield _sized(mean - mean.clip(low, high))
    yield _sized(levels.std(axis=0), NEGLIGIBLE)
    yield _sized(spread, NEGLIGIBLE)
    for frames in (now, pairs.usual):
        yield (frames.maps[:, [FINE, COARSE]] - frames.maps[:, [BRIGHTNESS]]).mean(axis=0) + 3
    lasting = [now.edges.mean(axis=0), pairs.usual.edges.mean(axis=0), healthy.mean.edges[0]]
    yield 4 * pooled(np.abs(lasting))
    # An outline that is there in any weather, and now is not.
    kept = pooled((lasting[0] * np.conj(lasting[1:])).real)
    yield _sized(kept - pooled(np.abs(lasting[1:]) ** 2), NEGLIGIBLE / 4)
    down = np.linspace(-1, 1, CELLS)[:, None]
    context = (down, healthy.steadiness, now.outlined, np.log(len(now)))
    yield np.array([np.broadcast_to(part, (CELLS, CELLS)) for part in context])


def _sized(change: Floats, slight: Floats | float = SLIGHT) -> Floats:
    """In proportion while it is small, and by its logarithm after that."""
    sized: Floats = np.arcsinh(change / slight)
    return sized


def _centred(maps: Floats) -> Floats:
    return np.asarray(flat(maps) - flat(maps).mean(axis=1, keepdims=True))
