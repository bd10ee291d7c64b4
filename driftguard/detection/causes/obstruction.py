"""Something in front of the lens: one part of the frame is hidden, and the rest is as it was."""

from collections.abc import Set

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from driftguard.detection.causes.shift import MIN_Z, Finding, Shift, Symptom
from driftguard.detection.causes.traits import DARK, Floats, Traits
from driftguard.detection.result import CauseKind

# Shares of the usual brightness.
MIN_DEPTH = 0.08
VISIBLE_DEPTH = 0.4
# At least this share of the frame must have changed by under a fifth as much as the worst part.
MIN_CLEAR_SHARE = 0.35
MAX_CLEAR_CHANGE = 0.2
# The sharpness of a perfectly flat area: the logarithm of rounding noise.
FLAT = np.log(1 / 12) / 2
QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)

Area = NDArray[np.bool_]


def obstruction(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if "orientation" in found:
        return None
    images = shift.focus(_standing_out(shift), margin=2)
    before, after = _levels(images.usual), _levels(images.now)
    by_chance = images.chance * images.usual["brightness_map"].std(axis=0)
    changes = _local_changes(before, after, by_chance)
    if changes is None:
        return None
    area = _largest_area(changes > changes.max() / 2)
    depth = float(changes.max() / (before.mean() + DARK))
    if area is None or depth < MIN_DEPTH or changes.max() < MIN_Z * by_chance[area].mean():
        return None
    if not _is_hidden(images, area):
        return None
    was, now = before[:, area].mean(), after[:, area].mean()
    if abs(now - was) < changes.max() / 2:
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
    """How far each image's likeliest places for a dark and a bright cover differ from the rest."""
    before, after = shift.usual["brightness_map"], shift.now["brightness_map"]
    change = ndimage.gaussian_filter(after.mean(axis=0) - before.mean(axis=0), 0.6)
    symptoms = []
    for sign in (1, -1):
        outstanding = sign * (change - np.median(change))
        area = outstanding > outstanding.max() / 2
        if area.any():
            surroundings = ndimage.binary_dilation(area, iterations=2) & ~area
            weights = sign * (area / area.sum() - surroundings / surroundings.sum()).ravel()
            cells = (shift.reference["brightness_map"], after)
            symptoms.append(Symptom(*(maps.reshape(len(maps), -1) @ weights for maps in cells)))
    return symptoms or shift.rising("brightness")


def _levels(images: Traits) -> Floats:
    """(quantiles, 8, 8): a cover of middle grey leaves the mean alone, but not these."""
    ordered = np.sort(images["brightness_map"], axis=0)
    return ordered[(QUANTILES * len(images)).astype(int)].astype(float)


def _local_changes(before: Floats, after: Floats, by_chance: Floats) -> Floats | None:
    """The change in each cell, unless it is all over the frame or one tone curve makes it."""
    powers = np.vander(before.ravel() / 255, 4)
    curved = powers @ np.linalg.lstsq(powers, after.ravel(), rcond=1e-4)[0]
    plain: Floats = np.abs(after - before).mean(axis=0)
    beyond_curve: Floats = np.abs(after - curved.reshape(after.shape)).mean(axis=0)
    # The second finds a cover when the exposure has changed as well.
    for changes in (plain, beyond_curve):
        is_local = (
            np.quantile(changes - by_chance, MIN_CLEAR_SHARE) < MAX_CLEAR_CHANGE * changes.max()
        )
        if is_local and beyond_curve.max() > changes.max() / 3:
            return changes
    return None


def _largest_area(changed: Area) -> Area | None:
    """None if the changed cells are scattered."""
    labels, _ = ndimage.label(changed, np.ones((3, 3)))
    area: Area = labels == np.bincount(labels[changed]).argmax()
    return area if area.sum() >= 0.6 * changed.sum() else None


def _is_hidden(images: Shift, area: Area) -> bool:
    """A cover takes away detail, or the differences between images. Another subject has its own."""
    before, after = images.maps("sharpness_map")
    covered = area.reshape(4, 2, 4, 2).mean(axis=(1, 3))
    weights = covered**2 / np.sum(covered**2)
    change = after - before
    lost = np.median(change[covered <= np.median(covered)]) - np.sum(weights * change)
    to_lose = np.sum(weights * covered * (before - FLAT))
    spreads = [traits["brightness_map"].std(axis=0) + 1 for traits in (images.usual, images.now)]
    narrowing = np.log(spreads[0] / spreads[1])
    stilled = narrowing[area].mean() - np.median(narrowing[~area])
    return bool(lost > 0.15 * to_lose - 0.15 or stilled > 0.5)


def _place(area: Area) -> str:
    row, column = ((np.array(ndimage.center_of_mass(area)) + 0.5) / len(area) - 0.5) / 0.14
    return PLACES[1 + int(np.clip(row, -1, 1))][1 + int(np.clip(column, -1, 1))]
