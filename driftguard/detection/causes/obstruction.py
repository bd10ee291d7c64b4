"""Something in front of the lens: one part of the frame is hidden, and the rest is as it was."""

from collections.abc import Set
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from driftguard.detection.causes.light import exposure
from driftguard.detection.causes.shift import MIN_Z, Finding, Shift, Symptom
from driftguard.detection.causes.traits import DARK, Floats, Traits
from driftguard.detection.result import CauseKind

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
    before: Floats  # (quantiles, 8, 8)
    after: Floats
    size: Floats  # (8, 8) grey levels


def obstruction(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if "orientation" in found:
        return None
    images = shift.focus(_standing_out(shift), margin=MIN_DEPTH / 2)
    by_chance = images.chance * images.usual["brightness_map"].std(axis=0)
    local = _local_change(_levels(images.usual), _levels(images.now), by_chance)
    if local is None:
        return None
    before, after, changes = local
    area = _largest_area(changes > changes.max() / 2)
    depth = float(changes.max() / (before.mean() + DARK))
    if area is None or depth < MIN_DEPTH or changes.max() < MIN_Z * by_chance[area].mean():
        return None
    was, now = float(before[:, area].mean()), float(after[:, area].mean())
    is_plain = abs(now - was) < changes.max() / 2
    if is_plain:
        is_hidden = _narrowing(images, area) > OPAQUE
    else:
        # What a dark or bright cover takes from the level, it takes from the variety as well.
        let_through = (now + DARK) / (was + DARK) if now < was else (WHITE - now) / (WHITE - was)
        is_hidden = _narrowing(images, area) > np.clip(let_through**-0.5, 1.2, OPAQUE)
        is_hidden = is_hidden or _has_lost_detail(images, area, depth)
        # Another subject is darker in one place and brighter in the next.
        contrary = np.sign(was - now) * (after - before).mean(axis=0) - by_chance
        is_hidden = is_hidden and contrary.max() < changes.max() * 0.6
    if not is_hidden or _stands_out_by_exposure(images, shift):
        return None
    if is_plain:
        look, evidence = "plain", "the picture there has lost its variety"
    else:
        look = "dark" if now < was else "bright"
        evidence = f"brightness there went from {was:.0f} to {now:.0f} out of 255"
    message = (
        f"Something {look} covers about {area.mean():.0%} of the frame, at the {_place(area)}, "
        f"{images.extent}: {evidence}."
    )
    return Finding("obstruction", message, max(1, depth / VISIBLE_DEPTH), images)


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
    return ordered[(QUANTILES * len(images)).astype(int)].astype(float)


def _local_change(before: Floats, after: Floats, by_chance: Floats) -> _Change | None:
    """None if the change is all over the frame, or if one tone curve makes it."""
    powers = np.vander(before.ravel() / 255, 4)
    curved = powers @ np.linalg.lstsq(powers, after.ravel(), rcond=1e-4)[0]
    beyond_curve = np.abs(after - curved.reshape(after.shape)).mean(axis=0) - by_chance
    # The exposure may have changed as well.
    for expected in (before, before * np.median((after + 1) / (before + 1))):
        changes = np.abs(after - expected).mean(axis=0)
        clear = np.quantile(changes - by_chance, MIN_CLEAR_SHARE)
        if clear < MAX_CLEAR_CHANGE * changes.max() and beyond_curve.max() > changes.max() / 4:
            return _Change(expected, after, changes)
    return None


def _largest_area(changed: Area) -> Area | None:
    """None if the changed cells are scattered."""
    labels, _ = ndimage.label(changed, np.ones((3, 3)))
    area: Area = labels == np.bincount(labels[changed]).argmax()
    return area if area.sum() >= 0.6 * changed.sum() else None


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
    row, column = ((np.array(ndimage.center_of_mass(area)) + 0.5) / len(area) - 0.5) / 0.14
    return PLACES[1 + int(np.clip(row, -1, 1))][1 + int(np.clip(column, -1, 1))]
