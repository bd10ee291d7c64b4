"""Faults of the tone curve and of colour."""

from collections.abc import Set

import numpy as np

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.shift import Finding, Shift
from driftguard.diagnosis.traits import DARK, Floats

TONES = ("darkest", "shadows", "median", "highlights", "brightest")
TINTS = ("red_tint", "blue_tint")
HIGHLIGHT_TINTS = ("highlight_red_tint", "highlight_blue_tint")
EXPOSURE: Set[CauseKind] = {"darker", "brighter", "contrast"}
FINE_DETAIL: Set[CauseKind] = {"blur", "noise", "compression", "resolution"}

TONE_MARGIN = 2  # grey levels
# Shares of the brightest tone.
MIN_TONE_CHANGE = 0.04
VISIBLE_TONE_CHANGE = 0.2
MIN_TINT_CHANGE = 0.025
MIN_ADDED_TINT_CHANGE = 0.08
VISIBLE_TINT_CHANGE = 0.12
# Natural logarithms of ratios.
MIN_CONTRAST_CHANGE = 0.1
VISIBLE_CONTRAST_CHANGE = 0.4
MIN_SATURATION_CHANGE = 0.25
VISIBLE_SATURATION_CHANGE = 0.7
# The mean spread between a pixel's channels, in grey levels.
MAX_GREY_SATURATION = 1

# Around the colour wheel, from red.
HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")


def exposure(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    images = shift.focus(shift.moving(*TONES, "range"), TONE_MARGIN)
    # Blur and noise move the extremes by themselves.
    telling = TONES[1:-1] if found & FINE_DETAIL else (*TONES, "range")
    largest = max(abs(images.real_change(name)) for name in telling)
    largest /= images.before("brightest") + DARK
    if largest < MIN_TONE_CHANGE or ("obstruction" in found and not _dims_whole_frame(images)):
        return None
    if _is_contrast(images):
        return _contrast(images, found)
    mean = images.change("brightness")
    # A cast that leaves one channel alone changes the brightness too.
    least = min(np.sign(mean) * _channel_changes(images)) / (images.before("brightness") + DARK)
    # The extremes alone will do, unless something else may have moved them.
    needs_the_mean = bool(found) or images.lookalikes is not None
    if least < MIN_TONE_CHANGE or (needs_the_mean and not images.real_change("brightness")):
        return None
    before, after = images.before("brightness"), images.after("brightness")
    kind: CauseKind = "darker" if mean < 0 else "brighter"
    message = (
        f"The picture is {kind} {images.extent}: brightness went from {before:.0f} to "
        f"{after:.0f} out of 255."
    )
    return Finding(kind, message, largest / VISIBLE_TONE_CHANGE, images)


def color_cast(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    if "channel_order" in found:
        return None
    images = shift.focus(shift.moving(*TINTS, *HIGHLIGHT_TINTS), MIN_TINT_CHANGE / 3)
    if _turned_grey(images):
        return None
    overall, in_highlights = (
        max(abs(images.real_change(name)) for name in names) for names in (TINTS, HIGHLIGHT_TINTS)
    )
    # A tone curve or a cover moves the overall tint, and blur the highlights'. A cast moves both.
    if found & {*EXPOSURE, *FINE_DETAIL, "obstruction"}:
        is_added = min(overall, in_highlights) > MIN_ADDED_TINT_CHANGE and images.is_most
        size = in_highlights if is_added else 0
    else:
        size = max(overall, in_highlights)
    red, blue = (images.change(name) for name in TINTS)
    if min(size, max(abs(red), abs(blue))) < MIN_TINT_CHANGE:
        return None
    hue = HUES[round(np.arctan2(-np.sqrt(3) * blue, 2 * red - blue) / (np.pi / 3)) % len(HUES)]
    message = (
        f"There is a {hue} colour cast {images.extent}: against green, red moved by {red:+.0%} "
        f"and blue by {blue:+.0%} of the brightness."
    )
    return Finding("color", message, size / VISIBLE_TINT_CHANGE, images)


def saturation(shift: Shift, found: Set[CauseKind]) -> Finding | None:
    images = shift.focus(shift.moving("colorfulness"), MIN_SATURATION_CHANGE / 3)
    change = images.real_change("colorfulness")
    severity = abs(change) / VISIBLE_SATURATION_CHANGE
    before, after = images.before("saturation"), images.after("saturation")
    # Harsh JPEG rounds faint colours away.
    if change and _turned_grey(images) and ("compression" not in found or images.share == 1):
        message = f"The colour is gone {images.extent}: saturation fell from {before:.0f} to 0."
        return Finding("color", message, severity, images)
    # Nearly every other fault moves saturation as well.
    if found or abs(change) < MIN_SATURATION_CHANGE:
        return None
    message = (
        f"The colours are {'paler' if change < 0 else 'stronger'} {images.extent}: saturation "
        f"went from {before:.1f} to {after:.1f} out of 255."
    )
    return Finding("color", message, severity, images)


def _is_contrast(images: Shift) -> bool:
    """Exposure, offset and gamma move all tones one way. Contrast moves the ends opposite ways."""
    darkest, shadows, _, highlights, brightest = (images.change(name) for name in TONES)
    low, high = (darkest + shadows) / 2, (highlights + brightest) / 2
    if low * high < 0 and min(abs(low), abs(high)) > max(abs(low), abs(high)) / 4:
        return True
    # Where the light varies over time, a brightness that the reference has seen is no change.
    if images.lookalikes is not None and not images.real_change("brightness"):
        return bool(images.real_change("coarse_contrast"))
    return abs(images.change("brightness")) < abs(high - low) / 6


def _channel_changes(images: Shift) -> Floats:
    red, blue = images.change("red_cast"), images.change("blue_cast")
    green = images.change("brightness") - 0.299 * red - 0.114 * blue
    return np.array([green + red, green, green + blue])


def _contrast(images: Shift, found: Set[CauseKind]) -> Finding | None:
    # Subjects differ in contrast too, but a fault takes images to where the reference has none.
    if images.share is None or "obstruction" in found:
        return None
    change = images.change("coarse_contrast")
    # In a small image, blur reaches from one eighth of the frame into the next.
    from_blur = images.change("falloff_0") * 0.7 if found & {"blur", "resolution"} else 0
    if min(0, from_blur) - MIN_CONTRAST_CHANGE < change < MIN_CONTRAST_CHANGE:
        return None
    spans = [f"{at('shadows'):.0f}-{at('highlights'):.0f}" for at in (images.before, images.after)]
    message = (
        f"Contrast {'fell' if change < 0 else 'rose'} by {abs(np.expm1(change)):.0%} "
        f"{images.extent}: most tones lay in {spans[0]}, and now lie in {spans[1]}."
    )
    return Finding("contrast", message, abs(change) / VISIBLE_CONTRAST_CHANGE, images)


def _dims_whole_frame(images: Shift) -> bool:
    """Whether the brightness changed even in the parts that a cover left clear."""
    before, after = images.maps("brightness_map")
    return bool(np.quantile(np.abs(after - before) / (before + DARK), 0.1) > 0.15)


def _turned_grey(images: Shift) -> bool:
    was_colored = images.before("saturation") > 3 * MAX_GREY_SATURATION
    return bool(was_colored and np.median(images.now["saturation"]) < MAX_GREY_SATURATION)
