"""The stored measures, restated as the quantities that faults act on."""

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.detail import DETAIL
from driftguard.features.blocks.layout import GRIDS, grid
from driftguard.features.blocks.tone import TONE
from driftguard.stats.sample import Rows, Sample

Floats = NDArray[np.floating]

# Added to a grey level before dividing by it: in the dark, ratios are mostly noise.
DARK = 10
SHARPNESS = ("sharpness", "edge_steepness", "falloff_0", "texture")
SAME_IN_ANY_LIGHT = {*SHARPNESS, "blockiness", "enlarging_ripple", "long_side", "short_side"}


class Traits:
    """Arrays by name, one row an image. Those named "..._map" are (images, side, side)."""

    def __init__(self, arrays: dict[str, Floats], rows: Rows | slice = slice(None)) -> None:
        self._arrays = arrays
        self._rows = rows
        self._means: dict[str, float] = {}

    @classmethod
    def of(cls, sample: Sample) -> "Traits":
        blocks = sample.blocks
        stored: dict[str, Floats] = {
            **dict(zip(TONE, blocks["tone"].T.astype(float), strict=True)),
            **dict(zip(DETAIL, blocks["detail"].T.astype(float), strict=True)),
            **{f"{name}_map": grid(blocks["layout"], name) for name in GRIDS},
        }
        return cls(stored | _light(stored) | _detail(stored))

    def __len__(self) -> int:
        return len(self["brightness"])

    def __getitem__(self, name: str) -> Floats:
        return self._arrays[name][self._rows]

    def mean(self, name: str) -> float:
        if name not in self._means:
            self._means[name] = float(self[name].mean())
        return self._means[name]

    def take(self, rows: Rows) -> "Traits":
        return Traits(self._arrays, np.arange(len(self._arrays["brightness"]))[self._rows][rows])


def _light(stored: dict[str, Floats]) -> dict[str, Floats]:
    red, green, blue = (stored[f"brightest_{channel}"] for channel in ("red", "green", "blue"))
    brightest = (red + green + blue) / 3
    level = stored["brightness"] + DARK
    cells = stored["brightness_map"]
    spread = cells.std(axis=(1, 2), keepdims=True)
    return {
        "brightest": brightest,
        "range": brightest - stored["darkest"],
        # Between eighths of the frame, so that noise and blur hardly touch it.
        "coarse_contrast": np.log1p(spread.ravel()),
        # What is where, whatever the light.
        "pattern_map": (cells - cells.mean(axis=(1, 2), keepdims=True)) / (spread + 1),
        "red_tint": stored["red_cast"] / level,
        "blue_tint": stored["blue_cast"] / level,
        "highlight_red_tint": (red - green) / (brightest + DARK),
        "highlight_blue_tint": (blue - green) / (brightest + DARK),
        "colorfulness": np.log(stored["saturation"] / level + 0.01),
    }


def _detail(stored: dict[str, Floats]) -> dict[str, Floats]:
    """All are natural logarithms. A ratio of two bands does not change with the exposure."""
    # Each period counts less what smooth pictures show of it anyway.
    enlarging = np.max(
        [stored["ripple_2"] - 0.5, stored["ripple_3_to_4"], stored["ripple_5_to_6"] - 0.3], axis=0
    )
    return {
        "coarse_edges": stored["finest_edges"] - sum(stored[f"falloff_{n}"] for n in range(5)),
        "edge_steepness": stored["falloff_0"] + stored["falloff_1"],
        "texture": stored["band_2"] - stored["band_0"],
        "enlarging_ripple": enlarging - stored["ripple_8"],
        "long_side": np.maximum(stored["log_width"], stored["log_height"]),
        "short_side": np.minimum(stored["log_width"], stored["log_height"]),
    }
