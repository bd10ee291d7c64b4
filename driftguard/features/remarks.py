"""What users should know of how their images were read: bands that were lost, and tones."""

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks import reading
from driftguard.features.table import ScoreTable
from driftguard.images.decoding.bands import HOW_TO_CHOOSE
from driftguard.images.decoding.reading import Reading
from driftguard.images.decoding.tones import FEW_LEVELS, FEW_LEVELS_OF_16_BITS

_ORDINALS = {2: "two", 4: "four", 5: "five"}
_MARGIN = 0.1  # of the span, on each side of a range that is advised


def remarks(table: ScoreTable) -> list[str]:
    """For images that are to say what is normal. In a batch, lost tones may be the very fault."""
    return [*on_bands(table), *filter(None, [_on_tones(table)])]


def on_bands(table: ScoreTable) -> Iterator[str]:
    facts = _facts(table)

    def first(name: str, usual: int) -> tuple[int, str] | None:
        if not len(rows := np.flatnonzero(facts[name] != usual)):
            return None
        example = table.take(rows[:1]).values("name")[0]
        return int(
            facts[name][rows[0]]
        ), f"{len(rows):,} of the {len(table):,} images, such as {example},"

    if found := first("blended_band", 0):
        band, images = found
        choice = HOW_TO_CHOOSE if band > 3 else "Settings(bands=1) or --bands 1"
        yield (
            f"In {images} band {_ORDINALS[band]} was taken for opacity and blended with white, "
            "though it is hardly ever opaque. If it is data, such as near infrared, choose among "
            f"the {band} bands with {choice}."
        )
    if found := first("dropped_band", 0):
        band, images = found
        yield (
            f"In {images} band {_ORDINALS[band]} was left out. Choose among the {band} bands with "
            f"{HOW_TO_CHOOSE}."
        )
    if found := first("pages", 1):
        pages, images = found
        yield (
            f"Of {images} which has {pages:,} pages or frames, only the first was read. If they "
            f"are grey, choose among them as bands, with {HOW_TO_CHOOSE}."
        )


def _on_tones(table: ScoreTable) -> str | None:
    facts = _facts(table)
    varied = facts["most"] > facts["least"]  # a closed shutter says nothing of the range
    if not varied.any():
        return None
    least, most = float(facts["least"][varied].min()), float(facts["most"][varied].max())
    black, white = (
        float(np.median(facts["black"][varied])),
        float(np.median(facts["white"][varied])),
    )
    darkest, brightest = np.rint(np.interp([least, most], [black, white], [0, 255]))
    levels = int(brightest - darkest) + 1
    if levels > (FEW_LEVELS_OF_16_BITS if white - black >= 2**15 - 1 else FEW_LEVELS):
        return None
    low, high = (f"{value:.7g}" for value in _advised(least, most))
    return (
        f"The images' values run from {least:.6g} to {most:.6g}, so the range {black:.7g} to "
        f"{white:.7g} leaves them {levels} of 256 grey levels. Set value_range=({low}, {high}), "
        f"or --value-range={low},{high}."
    )


def _advised(least: float, most: float) -> tuple[float, float]:
    """A sensor's whole depth where the values fill it, and otherwise their span with a margin."""
    if most >= 64 and 0 <= least <= most / 3:
        return 0, 2 ** math.ceil(math.log2(most + 1)) - 1
    margin = _MARGIN * (most - least)
    step = 10 ** math.floor(math.log10(margin))
    low, high = math.floor((least - margin) / step), math.ceil((most + margin) / step)
    return (max(0, low) if least >= 0 else low) * step, high * step


def _facts(table: ScoreTable) -> dict[str, NDArray[np.float32]]:
    column = reading.BLOCK.column
    held = table.block(column) if len(table) and column in table else np.array([Reading()])
    return dict(zip(Reading()._asdict(), held.T, strict=False))
