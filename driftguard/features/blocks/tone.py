"""Brightness, contrast and colour, from single pixels all over the frame."""

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Chunk, FeatureBlock, Floats
from driftguard.features.views import OVERVIEW

LUMA = np.array([0.299, 0.587, 0.114], np.float32)

# Each measure's tolerance: in grey levels, but for the contrast, which is a logarithm.
TONE = {
    "brightness": 1.5,
    "log_contrast": 0.02,
    "shadows": 2.0,
    "median": 2.0,
    "highlights": 2.0,
    "darkest": 2.0,
    "brightest_red": 2.0,
    "brightest_green": 2.0,
    "brightest_blue": 2.0,
    "red_cast": 0.5,
    "blue_cast": 0.5,
    "highlight_red_cast": 0.7,
    "highlight_blue_cast": 0.7,
    "saturation": 0.5,
    "least_saturation": 0.7,
}


def _measure(chunk: Chunk) -> Floats:
    tone = _tone(chunk.stack.overview.transpose(0, 3, 1, 2))
    return np.stack([tone[name] for name in TONE], axis=1, dtype=np.float32)


def _tone(overview: NDArray[np.uint8]) -> dict[str, NDArray[np.floating]]:
    channels = np.ascontiguousarray(overview).reshape(len(overview), 3, OVERVIEW**2)
    red, green, blue = channels.astype(np.uint16).transpose(1, 0, 2)
    luma = _sorted((77 * red + 150 * green + 29 * blue + 128) >> 8)
    saturation = channels.max(axis=1) - channels.min(axis=1)
    mean = channels.sum(axis=2, dtype=np.uint32) / OVERVIEW**2
    brightest = channels.max(axis=2).astype(np.float32)
    darkest, shadows, median, highlights = luma[:, ranks(0.001, 0.1, 0.5, 0.9)].T
    return {
        "brightness": (mean * LUMA).sum(axis=1),
        "log_contrast": np.log1p(luma[:, 4::8].std(axis=1)),
        "shadows": shadows,
        "median": median,
        "highlights": highlights,
        "darkest": darkest,
        "brightest_red": brightest[:, 0],
        "brightest_green": brightest[:, 1],
        "brightest_blue": brightest[:, 2],
        "red_cast": mean[:, 0] - mean[:, 1],
        "blue_cast": mean[:, 2] - mean[:, 1],
        "highlight_red_cast": brightest[:, 0] - brightest[:, 1],
        "highlight_blue_cast": brightest[:, 2] - brightest[:, 1],
        "saturation": saturation.sum(axis=1, dtype=np.uint32) / OVERVIEW**2,
        "least_saturation": _sorted(saturation)[:, ranks(0.1)[0]],
    }


def _sorted(levels: NDArray[np.unsignedinteger]) -> NDArray[np.uint8]:
    """The stable sort of bytes is a radix sort, six times as quick as the default."""
    return np.sort(levels.astype(np.uint8, copy=False), axis=1, kind="stable")


def ranks(*quantiles: float) -> list[int]:
    return [int(quantile * OVERVIEW**2) for quantile in quantiles]


BLOCK = FeatureBlock(
    name="tone",
    version=1,
    description="Brightness, contrast and colour",
    measure=_measure,
    tolerance=list(TONE.values()),
    singly="one_measure",
)
