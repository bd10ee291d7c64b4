"""Changes that no fault accounts for: the images show something else."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis.cause import Cause
from driftguard.diagnosis.light import EXPOSURE
from driftguard.diagnosis.shift import Finding, Shift
from driftguard.diagnosis.traits import Traits

UNUSUAL = 0.05
NEW_LAYOUT = 0.2
# Natural logarithms of ratios.
NEW_DIRECTION = 0.2
NEW_STEEPNESS = 0.3
# trait: (what a fall is called, what a rise is called, a change too small to mention)
DIFFERENCES = {
    "brightness": ("darker", "brighter", 5),
    "coarse_contrast": ("lower in contrast", "higher in contrast", 0.1),
    "colorfulness": ("less colourful", "more colourful", 0.2),
    "red_tint": ("less red", "redder", 0.03),
    "blue_tint": ("less blue", "bluer", 0.03),
    "band_2": ("plainer", "more detailed", 0.15),
    "edge_steepness": ("softer", "sharper", 0.15),
    "coarse_direction": ("richer in horizontal lines", "richer in vertical lines", 0.1),
}


def layout_change(images: Shift) -> float:
    """How far the mean pattern moved, beyond chance, in units of an image's own contrast."""
    before, after = images.usual["pattern_map"], images.now["pattern_map"]
    moved = np.square(after.mean(axis=0) - before.mean(axis=0)).mean()
    change = float(np.sqrt(max(0, moved - 2 * images.chance**2 * before.var(axis=0).mean())))
    # A fault may strike just one of the usual subjects.
    return min(change, layout_change(images.whole) / images.part) if images.whole else change


def unexplained(faults: Sequence[Finding]) -> float:
    """The largest change that none of these faults makes. Above 1, the subject has changed."""
    images, found = faults[0].images, {fault.kind for fault in faults}
    if found == {"brighter"} and _burnt_out(images.now) > _burnt_out(images.usual) + 0.25:
        return 0  # too little is left of the subject to tell
    changes = [0.0]
    if not found & {"orientation", "obstruction"}:
        # Any fault bends the pattern a little, and a tone curve bends it more.
        bending = sum(fault.severity for fault in faults if fault.kind in EXPOSURE)
        changes.append(layout_change(images) / (NEW_LAYOUT + 0.07 * bending))
        if "blur" not in found:
            changes.append(abs(images.real_change("coarse_direction")) / NEW_DIRECTION)
    if not found & {"noise", "resolution", "obstruction", "compression", "brighter"}:
        changes.append(images.real_change("edge_steepness") / NEW_STEEPNESS)
    return max(changes)


def _burnt_out(images: Traits) -> float:
    """The share of images that are white over half of the frame."""
    return float(np.mean(images["median"] >= 250))


def content(shift: Shift, novelty_p_values: NDArray[np.float64]) -> Cause:
    sizes = {
        name: change / (shift.reference[name].std() + small)
        for name, (_, _, small) in DIFFERENCES.items()
        if abs(change := shift.real_change(name)) > small
    }
    largest = sorted(sizes, key=lambda name: -abs(sizes[name]))[:2]
    words = [str(DIFFERENCES[name][int(sizes[name] > 0)]) for name in largest]
    if layout_change(shift) > NEW_LAYOUT:
        words.append("laid out differently")
    message = (
        "No camera or pipeline fault explains the shift, so the images probably show something "
        f"else. {np.mean(novelty_p_values <= UNUSUAL):.0%} of them are unusual, against "
        f"{UNUSUAL:.0%} of the reference."
    )
    if words:
        listed = " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))
        message += f" On the whole they are {listed}."
    return Cause("content", message)
