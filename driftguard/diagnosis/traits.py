"""The stored measures, restated as the quantities that faults act on."""

from collections.abc import Mapping
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.detail import DETAIL
from driftguard.features.blocks.layout import grid
from driftguard.features.blocks.structure import CELLS
from driftguard.features.blocks.tone import TONE

Floats = NDArray[np.floating]
Rows = NDArray[np.intp]
Blocks = Mapping[str, NDArray[Any]]

NEEDED_BLOCKS = frozenset({"tone", "detail", "layout"})
# Added to a grey level before dividing by it: in the dark, ratios are mostly noise.
DARK = 10
TONES = ("brightness", "darkest", "shadows", "median", "highlights", "brightest")
LIGHT = (
    *TONES,
    "red_tint",
    "blue_tint",
    "highlight_red_tint",
    "highlight_blue_tint",
    "headroom",
    "log_contrast",
    "coarse_contrast",
    "range",
    "colorfulness",
    "least_colorfulness",
)
SIZES = ("log_width", "log_height")
TEXTURE = (*(name for name in DETAIL if name not in SIZES), "coarse_edges", "texture", "grain")
# All are logarithms or ratios, so that a change of 0.1 is about as large in any of them.
TRAITS = (*LIGHT, *TEXTURE, *SIZES)
AT = {name: column for column, name in enumerate(TRAITS)}


def traits_of(blocks: Blocks) -> Floats:
    """(images, TRAITS)."""
    stored = dict(
        zip((*TONE, *DETAIL), np.hstack([blocks["tone"], blocks["detail"]]).T, strict=True)
    )
    red, green, blue = (stored[f"brightest_{channel}"] for channel in ("red", "green", "blue"))
    brightest = stored["brightest"] = (red + green + blue) / 3
    level = stored["brightness"] + DARK
    named = stored | {
        **{tone: np.log(stored[tone] + DARK) for tone in TONES},
        "headroom": np.log(256 - brightest) / 4,
        "range": np.log((brightest - stored["darkest"]).clip(min=0) + DARK),
        # Between eighths of the frame, so that noise and blur hardly touch it.
        "coarse_contrast": np.log1p(grid(blocks["layout"], "brightness").std(axis=(1, 2))),
        "red_tint": stored["red_cast"] / level,
        "blue_tint": stored["blue_cast"] / level,
        "highlight_red_tint": (red - green) / (brightest + DARK),
        "highlight_blue_tint": (blue - green) / (brightest + DARK),
        "colorfulness": np.log(stored["saturation"] / level + 0.01),
        "least_colorfulness": np.log(stored["least_saturation"] / level + 0.03),
        "coarse_edges": stored["finest_edges"] - sum(stored[f"falloff_{n}"] for n in range(5)),
        # A ratio of two bands does not change with the exposure.
        "texture": stored["band_2"] - stored["band_0"],
        "grain": stored["band_5"] - stored["band_2"],
    }
    return np.column_stack([named[name] for name in TRAITS])


def sizes_of(blocks: Blocks) -> NDArray[np.int64]:
    """(images, 2): widths and heights in pixels."""
    logs = blocks["detail"][:, [list(DETAIL).index(name) for name in SIZES]]
    return np.asarray(np.exp(logs.astype(float)).round(), np.int64)


def pattern(cells: Floats) -> Floats:
    """What is where in maps of brightness, whatever the light."""
    centred = cells - cells.mean(axis=(-2, -1), keepdims=True)
    return np.asarray(centred / (cells.std(axis=(-2, -1), keepdims=True) + 1))


def layout_maps(blocks: Blocks) -> Floats:
    """(images, 4, 12, 12): brightness in grey levels, sharpness, and the red and blue tints."""
    cells, sharpness, red, blue = (
        grid(blocks["layout"], name)
        for name in ("brightness", "sharpness", "red_cast", "blue_cast")
    )
    level = enlarged(cells.reshape(-1, 4, 2, 4, 2).mean(axis=(2, 4))) + DARK
    maps = [enlarged(cells), enlarged(sharpness), enlarged(red) / level, enlarged(blue) / level]
    return np.stack(maps, axis=1)


def enlarged(cells: Floats, side: int = CELLS) -> Floats:
    weights = _interpolation(cells.shape[-1], side)
    return weights @ cells @ weights.T


def flat(arrays: NDArray[Any]) -> NDArray[Any]:
    return arrays.reshape(len(arrays), -1)


@cache
def _interpolation(cells: int, side: int) -> Floats:
    centres = ((np.arange(side) + 0.5) * cells / side - 0.5).clip(0, cells - 1)
    return np.asarray((1 - np.abs(centres[:, None] - np.arange(cells))).clip(min=0), np.float32)
