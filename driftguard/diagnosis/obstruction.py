"""Something in front of the lens: one part of the frame is hidden, and the rest is as it was."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.light import exposure
from driftguard.diagnosis.shift import MIN_Z, Finding, Shift, Symptom
from driftguard.diagnosis.traits import DARK, Floats, Traits

# Shares of the usual brightness.
MIN_DEPTH = 0.08
VISIBLE_DEPTH = 0.4
# At least this share of the frame must have changed by under a fifth as much as the worst part.
MIN_CLEAR_SHARE = 0.35
MAX_CLEAR_CHANGE = 0.2
# Behind an opaque cover, images differ from each other this many times less, or more.
OPAQUE = 2.5
# The sharpness of a perfectly flat area: the logarithm of rounding noise.
FLAT = np.log(1 / 12) / 2
WHITE = 255 + DARK
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)

Area = NDArray[np.bool_]


class _Change(NamedTuple):
    """In grey levels."""

    before: Floats  # (8, 8)
    after: Floats
    size: Floats  # between the quantiles of each cell, so a change in variety counts too
    by_chance: Floats

    @property
    def depth(self) -> float:
        return float(self.size.max() / (self.before.mean() + DARK))


def obstruction(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if "orientation" in found:
        return None
    images = shift.focus(_standing_out(shift), margin=MIN_DEPTH / 2)
    change = _local_change(images)
    if change is None or change.depth < MIN_DEPTH:
        return None
    peak = change.size.max()
    area = _largest_area(change.size > peak / 2)
    if area is None or peak < MIN_Z * change.by_chance[area].mean():
        return None
    was, now = change.before[area].mean(), change.after[area].mean()
    if abs(now - was) < peak / 2:
        is_hidden = _narrowing(images, area) > OPAQUE
        look, evidence = "plain", "the picture there has lost its variety"
    else:
        is_hidden = _is_veiled(images, area, change)
        look = "dark" if now < was else "bright"
        evidence = f"brightness there went from {was:.0f} to {now:.0f} out of 255"
    if not is_hidden or _stands_out_by_exposure(images, shift):
        return None
    message = (
        f"Something {look} covers about {area.mean():.0%} of the frame, at the {_place(area)}, "
        f"{images.extent}: {evidence}."
    )
    return Finding("obstruction", message, max(1, change.depth / VISIBLE_DEPTH), images)


def _standing_out(shift: Shift) -> list[Symptom]:
    """How far the likeliest places for a dark and a bright cover differ from their surroundings."""
    symptoms = []
    for cover in (0, 255):
        # A cover that lets a share of the scene through adds a constant to this.
        reference, usual, now = (
            -np.log(np.abs(traits["brightness_map"] - cover) + DARK)
            for traits in (shift.reference, shift.usual, shift.now)
        )
        change = ndimage.gaussian_filter(now.mean(axis=0) - usual.mean(axis=0), 0.5)
        change -= np.median(change)
        area = change >= change.max() / 2
        around = ndimage.binary_dilation(area, iterations=2) & ~area
        weights = area / area.sum() - around / max(1, around.sum())
        symptoms.append(Symptom(np.tensordot(reference, weights), np.tensordot(now, weights)))
    return symptoms


def _levels(images: Traits) -> Floats:
    """(quantiles, 8, 8): a cover of middle grey leaves the mean alone, but not these."""
    ordered = np.sort(images["brightness_map"], axis=0)
    return np.array(ordered[(QUANTILES * len(images)).astype(int)], float)


def _local_change(images: Shift) -> _Change | None:
    """None if the change is all over the frame, or if one tone curve makes it."""
    before, after = _levels(images.usual), _levels(images.now)
    by_chance = images.chance * images.usual["brightness_map"].std(axis=0)
    powers = np.vander(before.ravel() / 255, 4)
    curved = powers @ np.linalg.lstsq(powers, after.ravel(), rcond=1e-4)[0]
    beyond_curve = np.abs(after - curved.reshape(after.shape)).mean(axis=0) - by_chance
    # The exposure may have changed as well.
    for expected in (before, before * np.median((after + 1) / (before + 1))):
        changes = np.abs(after - expected).mean(axis=0)
        clear = np.quantile(changes - by_chance, MIN_CLEAR_SHARE)
        if clear < MAX_CLEAR_CHANGE * changes.max() and beyond_curve.max() > changes.max() / 4:
            return _Change(expected.mean(axis=0), after.mean(axis=0), changes, by_chance)
    return None


def _largest_area(changed: Area) -> Area | None:
    """None if the changed cells are scattered, or leave too little of the frame clear."""
    labels, _ = ndimage.label(changed, np.ones((3, 3)))
    area: Area = labels == np.bincount(labels[changed]).argmax()
    return area if 0.6 * changed.mean() <= area.mean() <= 1 - MIN_CLEAR_SHARE else None


def _is_veiled(images: Shift, area: Area, change: _Change) -> bool:
    """Whether a darker or brighter area is the usual scene behind something."""
    was, now = change.before[area].mean(), change.after[area].mean()
    # Another subject is darker in one place and brighter in the next.
    contrary = np.sign(was - now) * (change.after - change.before) - change.by_chance
    if contrary.max() > 0.6 * change.size.max():
        return False
    # What a cover takes from the level, it takes from the variety as well.
    ratio = (was + DARK) / (now + DARK) if now < was else (WHITE - was) / (WHITE - now)
    expected = np.clip(np.sqrt(abs(ratio)), 1.2, OPAQUE)
    return bool(_narrowing(images, area) > expected or _has_lost_detail(images, area, change.depth))


def _narrowing(images: Shift, area: Area) -> float:
    """How many times less the images differ from each other there, against the rest."""
    before, after = (
        traits["brightness_map"].std(axis=0) + 1 for traits in (images.usual, images.now)
    )
    return float(np.median((before / after)[area]) / np.median((before / after)[~area]))


def _stands_out_by_exposure(images: Shift, batch: Shift) -> bool:
    """A harder tone curve makes some part stand out in a few images of any batch."""
    if images.is_most or images.share is None:
        return False
    tone = exposure(batch, set())
    return tone is not None and tone.images.is_most


def _has_lost_detail(images: Shift, area: Area, depth: float) -> bool:
    """A cover takes detail away, where there is any. Another subject brings its own."""
    before, after = images.maps("sharpness_map")
    covered = area.reshape(4, 2, 4, 2).mean(axis=(1, 3))
    weights = covered**2 / np.sum(covered**2)
    change = after - before
    lost = np.median(change[covered <= np.median(covered)]) - np.sum(weights * change)
    to_lose = np.sum(weights * covered * (before - FLAT))
    # The rim of a deep cover is detail itself.
    return bool(lost > 0.15 * to_lose - 0.25 * min(1, depth) ** 2)


def _place(area: Area) -> str:
    centre = (np.array(ndimage.center_of_mass(area)) + 0.5) / len(area)
    row, column = np.digitize(centre, [0.36, 0.64]).tolist()
    return str(PLACES[row][column])
