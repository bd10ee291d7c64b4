"""Faults of fine detail: resolution, compression, blur and noise."""

from collections.abc import Set

import numpy as np

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.shift import Finding, Shift
from driftguard.diagnosis.traits import SHARPNESS, Traits

# All of these are natural logarithms of ratios.
MARGIN = 0.05
MIN_SIZE_CHANGE = 0.02
MIN_ENLARGING_RIPPLE = 0.45
MIN_RIPPLE_RISE = 0.3
# JPEG's blocks keep some texture inside them at any quality; repeated pixels have none.
PIXELATED_BLOCKINESS = 4
MIN_BLOCKINESS_RISE = 0.12
VISIBLE_BLOCKINESS = 0.4
MIN_SOFTENING = 0.2
VISIBLE_SOFTENING = 0.6
MIN_GRAIN_RISE = 0.15
VISIBLE_GRAIN_RISE = 0.7

MIN_ADDED_GREY_LEVELS = 0.6


def resized(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    # By long and short side, which a quarter turn leaves alone.
    sides = ("long_side", "short_side")
    images = shift.focus(shift.moving(*sides), MIN_SIZE_CHANGE / 2)
    if max(abs(images.real_change(side)) for side in sides) < MIN_SIZE_CHANGE:
        return None
    message = (
        f"The image size changed from {_size(images.usual)} to {_size(images.now)} pixels "
        f"{images.extent}."
    )
    return Finding("resolution", message, 2, images)


def enlarged(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    # The straight edge of a cover can look like a ripple, or like the edge of a block.
    if found & {"resolution", "obstruction"}:
        return None
    symptoms = shift.rising("enlarging_ripple", "blockiness") + shift.falling(*SHARPNESS)
    images = shift.focus(symptoms, MARGIN)
    if images.real_change("blockiness") > PIXELATED_BLOCKINESS:
        message = f"The picture is pixelated {images.extent}: it was enlarged by repeating pixels."
        return Finding("resolution", message, 2, images)
    if (
        images.real_change("enlarging_ripple") < MIN_RIPPLE_RISE
        or images.after("enlarging_ripple") < MIN_ENLARGING_RIPPLE
    ):
        return None
    softening = _softening(images)
    lost = f", and sharpness fell by {1 - np.exp(-softening):.0%}" if softening > MARGIN else ""
    message = (
        f"The picture was enlarged from a lower resolution {images.extent}: the ripple that "
        f"resampling leaves is {np.exp(images.change('enlarging_ripple')):.1f} times as strong"
        f"{lost}."
    )
    return Finding("resolution", message, max(1, softening / VISIBLE_SOFTENING), images)


def compression(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if found & {"resolution", "obstruction"}:
        return None
    images = shift.focus(shift.rising("blockiness", "ripple_8", "empty_middle_share"), MARGIN / 2)
    rise = images.change("blockiness")
    is_real = images.real_change("blockiness") > 0 or images.real_change("ripple_8") > 0
    if not is_real or rise < MIN_BLOCKINESS_RISE or images.change("empty_middle_share") < 0:
        return None
    # Any JPEG shows its blocks on a blurred picture, but only the harshest softens broad edges.
    if rise < min(1, -2 * images.change("falloff_0")):
        return None
    message = (
        f"Compression is heavier {images.extent}: the edges of JPEG's 8x8 blocks stand out "
        f"{np.exp(rise):.1f} times as much as in the reference."
    )
    return Finding("compression", message, rise / VISIBLE_BLOCKINESS, images)


def blur(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if found & {"resolution", "compression"}:
        return None
    images = shift.focus(
        shift.falling(*SHARPNESS, "band_5") + shift.moving("fine_direction"), MARGIN
    )
    softening = _softening(images)
    if softening < MIN_SOFTENING or ("obstruction" in found and not _softens_whole_frame(images)):
        return None
    # Blur only takes away: where there is more fine detail than before, the subject changed.
    if images.change("band_2") > max(0, images.change("coarse_contrast")):
        return None
    lean = images.real_change("fine_direction")
    motion = ""
    if abs(lean) > 0.45 * softening:
        motion = f" It is mostly {'sideways' if lean < 0 else 'up and down'}, as motion leaves it."
    message = f"Blur has cut sharpness by {min(0.99, 1 - np.exp(-softening)):.0%} {images.extent}."
    return Finding("blur", message + motion, softening / VISIBLE_SOFTENING, images)


def noise(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if "resolution" in found:
        return None
    images = shift.focus(shift.rising("noise_floor", "band_5"), MARGIN)
    gain = max(0, images.change("coarse_edges"))
    rise = max(images.real_change("noise_floor"), images.real_change("band_5")) - gain
    # Noise is as strong at the finest scale as at any, while texture and sharpening fade there.
    finest, middle = images.change("band_5") - gain, images.change("band_2") - gain
    if images.share is None or rise < MIN_GRAIN_RISE or finest < max(MARGIN, 1.15 * middle):
        return None
    before, after = np.exp([images.before("band_5"), images.after("band_5")])
    # Clean images differ by about this much, so a few such stand out in any batch.
    if not images.is_most and after - before < MIN_ADDED_GREY_LEVELS:
        return None
    message = f"Noise rose from {before:.1f} to {after:.1f} grey levels {images.extent}."
    return Finding("noise", message, rise / VISIBLE_GRAIN_RISE, images)


def _softening(images: Shift) -> float:
    return -min(images.real_change(name) for name in SHARPNESS)


def _softens_whole_frame(images: Shift) -> bool:
    """Whether detail was lost even in the parts that a cover left clear."""
    before, after = images.maps("sharpness_map")
    return bool(np.quantile(before - after, 0.1) > VISIBLE_SOFTENING)


def _size(images: Traits) -> str:
    sizes = np.exp([images["log_width"], images["log_height"]]).round().astype(int)
    middle = np.argsort(sizes.prod(axis=0), kind="stable")[len(images) // 2]
    width, height = sizes[:, middle]
    return f"{'typically ' if np.ptp(sizes, axis=1).any() else ''}{width}x{height}"
