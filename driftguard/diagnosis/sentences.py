"""A fault in words and figures, from the blocks of usual images and of those that have it."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import ndimage

from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.traits import TRAITS, Blocks, pattern, sizes_of, traits_of
from driftguard.diagnosis.turns import TURNS
from driftguard.features.blocks.layout import grid
from driftguard.features.blocks.tone import TONE

PLACES = (
    ("top left", "top", "top right"),
    ("left", "centre", "right"),
    ("bottom left", "bottom", "bottom right"),
)
# Around the colour wheel, from red.
HUES = ("red", "yellow", "green", "cyan", "blue", "magenta")
# trait: (what a fall is called, what a rise is called, a change too small to mention)
DIFFERENCES = {
    "brightness": ("darker", "brighter", 0.05),
    "coarse_contrast": ("lower in contrast", "higher in contrast", 0.1),
    "colorfulness": ("less colourful", "more colourful", 0.2),
    "red_tint": ("less red", "redder", 0.03),
    "blue_tint": ("less blue", "bluer", 0.03),
    "band_2": ("plainer", "more detailed", 0.15),
    "sharpness": ("softer", "sharper", 0.15),
    "coarse_direction": ("richer in horizontal lines", "richer in vertical lines", 0.1),
}


class _Change:
    """Of the means of the traits. Tones are in grey levels here, as they are stored."""

    def __init__(self, usual: Blocks, now: Blocks) -> None:
        self.usual, self.now = usual, now
        self.before, self.after = (
            dict(zip(TRAITS, traits_of(blocks).mean(axis=0), strict=True))
            | dict(zip(TONE, blocks["tone"].mean(axis=0), strict=True))
            for blocks in (usual, now)
        )

    def __getitem__(self, name: str) -> float:
        return float(self.after[name] - self.before[name])

    def span(self, name: str, form: str = ".0f") -> str:
        return f"from {self.before[name]:{form}} to {self.after[name]:{form}}"

    @property
    def softening(self) -> float:
        steepness = self["falloff_0"] + self["falloff_1"]
        return -min(0, steepness, self["sharpness"], self["falloff_0"], self["texture"])

    @property
    def sharpness_lost(self) -> str:
        return f"{np.clip(-np.expm1(-self.softening), 0.01, 0.99):.0%}"


def describe(kind: CauseKind, usual: Blocks, now: Blocks, extent: str) -> str:
    """For a fault of the whole frame, other than a turn."""
    return _SENTENCES[kind](_Change(usual, now), extent)


def extent(share: float) -> str:
    if share > 0.995:
        return "in all of the images"
    step = 1 if share < 0.1 or share > 0.95 else 5
    return f"in about {max(1, step * round(100 * share / step))}% of the images"


def place(area: NDArray[np.bool_]) -> str:
    centre = (np.array(ndimage.center_of_mass(area)) + 0.5) / area.shape
    row, column = np.digitize(centre, [0.36, 0.64]).tolist()
    return str(PLACES[row][column])


def differences(usual: Blocks, now: Blocks) -> str:
    """The two that are largest against the usual variety, as in "darker and bluer"."""
    before, after = traits_of(usual), traits_of(now)
    # Half a standard deviation, or what chance does to a few images.
    least = max(0.5, 3 * np.sqrt(1 / len(before) + 1 / len(after)))
    found = []
    for name, (fall, rise, small) in DIFFERENCES.items():
        was, became = before[:, TRAITS.index(name)], after[:, TRAITS.index(name)]
        change = became.mean() - was.mean()
        if abs(change) > max(small, least * was.std()):
            found.append((abs(change) / (was.std() + small), rise if change > 0 else fall))
    return " and ".join(words for _, words in sorted(found, reverse=True)[:2])


def covered(area: NDArray[np.bool_], usual: Blocks, now: Blocks, extent: str) -> str:
    """`area` is on the layout's grid of brightness."""
    was, became = (grid(blocks["layout"], "brightness")[:, area] for blocks in (usual, now))
    if abs(became.mean() - was.mean()) < max(was.std(axis=0).mean() / 2, was.mean() / 6):
        look, evidence = "plain", "the picture there has lost its variety"
    else:
        look = "dark" if became.mean() < was.mean() else "bright"
        evidence = f"brightness there went from {was.mean():.0f} to {became.mean():.0f} out of 255"
    return (
        f"Something {look} covers about {area.mean():.0%} of the frame, at the {place(area)}, "
        f"{extent}: {evidence}."
    )


def turned(how: str, usual: Blocks, now: Blocks, extent: str) -> str:
    """`how` is one of TURNS."""
    was, became = (pattern(grid(b["layout"], "brightness")).mean(axis=0) for b in (usual, now))
    before, after = (np.square(became - cells).sum() for cells in (was, TURNS[how].applied(was)))
    sentence = f"The picture is {how} {extent}"
    if after >= 0.9 * before:
        return f"{sentence}, going by its shape and the direction of its lines."
    return f"{sentence}: undoing that removes {1 - after / before:.0%} of the difference in layout."


def resized(usual: Blocks, now: Blocks, extent: str) -> str:
    return f"The image size changed from {_size(usual)} to {_size(now)} pixels {extent}."


def _size(blocks: Blocks) -> str:
    sizes = sizes_of(blocks)
    width, height = sizes[np.lexsort((sizes[:, 0], sizes.prod(axis=1)))[len(sizes) // 2]]
    return f"{'typically ' if np.ptp(sizes, axis=0).any() else ''}{width}x{height}"


def _blur(change: _Change, extent: str) -> str:
    sentence = f"Blur has cut sharpness by {change.sharpness_lost} {extent}."
    lean = change["fine_direction"]
    if abs(lean) < max(0.15, 0.45 * change.softening):
        return sentence
    way = "sideways" if lean < 0 else "up and down"
    return f"{sentence} It is mostly {way}, as motion leaves it."


def _noise(change: _Change, extent: str) -> str:
    before, after = np.exp([change.before["band_5"], change.after["band_5"]])
    return f"Noise rose from {before:.1f} to {after:.1f} grey levels {extent}."


def _compression(change: _Change, extent: str) -> str:
    ratio = np.exp(change["blockiness"])
    # Light compression drops the finest detail long before its blocks show.
    evidence = (
        f"the edges of JPEG's 8x8 blocks stand out {ratio:.1f} times as much as in the reference"
        if ratio > 1.15
        else "the share of fine detail that JPEG's 8x8 blocks leave empty went "
        + change.span("empty_high_share", ".0%")
    )
    return f"Compression is heavier {extent}: {evidence}."


def _resolution(change: _Change, extent: str) -> str:
    if abs(change["log_width"] + change["log_height"]) > 0.4:
        return resized(change.usual, change.now, extent)
    # JPEG's blocks keep some texture inside them at any quality; repeated pixels have none.
    if change["blockiness"] > 4:
        return f"The picture is pixelated {extent}: it was enlarged by repeating pixels."
    ripple = np.exp(max(change[f"ripple_{period}"] for period in ("2", "3_to_4", "5_to_6")))
    lost = f", and sharpness fell by {change.sharpness_lost}" if change.softening > 0.05 else ""
    return (
        f"The picture was enlarged from a lower resolution {extent}: the ripple that resampling "
        f"leaves is {ripple:.1f} times as strong{lost}."
    )


def _exposure(way: str, change: _Change, extent: str) -> str:
    return f"The picture is {way} {extent}: brightness went {change.span('brightness')} out of 255."


def _contrast(change: _Change, extent: str) -> str:
    rise = np.expm1(change["coarse_contrast"])
    was, now = (
        f"{at['shadows']:.0f}-{at['highlights']:.0f}" for at in (change.before, change.after)
    )
    return (
        f"Contrast {'fell' if rise < 0 else 'rose'} by {abs(rise):.0%} {extent}: most tones lay "
        f"in {was}, and now lie in {now}."
    )


def _color(change: _Change, extent: str) -> str:
    before, after = change.before, change.after
    if after["saturation"] < min(1.5, before["saturation"] / 3):
        return f"The colour is gone {extent}: saturation fell {change.span('saturation')}."
    red, blue = change["red_tint"], change["blue_tint"]
    # Scaling all colours moves the tints as well, but only in proportion.
    scale = np.expm1(change["colorfulness"])
    beyond = np.hypot(red - scale * before["red_tint"], blue - scale * before["blue_tint"])
    if beyond < 0.1 * min(1, abs(scale)):
        return (
            f"The colours are {'paler' if scale < 0 else 'stronger'} {extent}: saturation went "
            f"{change.span('saturation', '.1f')} out of 255."
        )
    hue = HUES[round(np.arctan2(-np.sqrt(3) * blue, 2 * red - blue) / (np.pi / 3)) % len(HUES)]
    return (
        f"There is a {hue} colour cast {extent}: against green, red moved by {red:+.0%} and blue "
        f"by {blue:+.0%} of the brightness."
    )


def _channel_order(change: _Change, extent: str) -> str:
    return (
        f"Red and blue are swapped (RGB against BGR) {extent}: against green, red went "
        f"{change.span('red_cast', '+.0f')} grey levels, "
        f"and blue {change.span('blue_cast', '+.0f')}."
    )


_SENTENCES: dict[CauseKind, Callable[[_Change, str], str]] = {
    "blur": _blur,
    "noise": _noise,
    "compression": _compression,
    "resolution": _resolution,
    "darker": partial(_exposure, "darker"),
    "brighter": partial(_exposure, "brighter"),
    "contrast": _contrast,
    "color": _color,
    "channel_order": _channel_order,
}
