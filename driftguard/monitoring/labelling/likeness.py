"""Telling near copies, from the images' scores alone."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from driftguard.features import logged
from driftguard.features.blocks.layout import grid
from driftguard.features.blocks.structure import EDGE_CELLS, Structure
from driftguard.features.blocks.tone import TONE
from driftguard.features.table import ScoreTable

Floats = NDArray[np.float32]
Looks = dict[str, Floats]  # (images, measures) of each aspect that the scores hold

WEIGHTS = {"edges": 2, "shading": 1, "colour": 1, "tone": 1, "embedding": 1}
_EDGE_CELLS = 8  # a side; coarse, so that a subject may move a little
_EMBEDDING_WIDTH = 128
_BLACK = 5  # grey levels; holds down the noise of deep shadows

# Chosen with `benchmarks/labelling.py --tuning`.
_KINDRED, _MAX_KINDRED_LIKENESS = 30, 0.6
_NEXT_FRAME, _FRAMES = 0.3, 8


def looks_of(table: ScoreTable) -> Looks:
    count, layout = len(table), table.block("layout")
    brightness = grid(layout, "brightness").reshape(count, -1)
    light = np.log(brightness + _BLACK)
    exposure = light.mean(axis=1, keepdims=True)
    casts = np.hstack([grid(layout, name).reshape(count, -1) for name in ("red_cast", "blue_cast")])
    looks = {
        "brightness": brightness,
        "shading": light - exposure,
        "colour": casts / np.exp(exposure),
        "tone": table.block("tone") / [*TONE.values()],
    }
    if "structure" in table:
        cells = (_EDGE_CELLS, EDGE_CELLS // _EDGE_CELLS) * 2
        edges = Structure.unpack(table.block("structure")).edges.reshape(count, *cells)
        pooled = edges.mean(axis=(2, 4)).reshape(count, -1)
        looks["edges"] = np.hstack([pooled.real, pooled.imag])
    column = "content" if "content" in table else "embedding"
    if column in table and (embeddings := logged.vectors(table.arrow[column])) is not None:
        # A random projection keeps their angles, and many windows then fit in memory.
        shape = embeddings.shape[1], _EMBEDDING_WIDTH
        looks["embedding"] = embeddings @ np.random.default_rng(0).normal(size=shape)
    return {name: np.asarray(values, np.float32) for name, values in looks.items()}


def directions(windows: Sequence[Looks], references: Sequence[Looks]) -> Floats:
    """A row for each of the windows' images. The product of two rows is their likeness, up to 1."""
    shared = [name for name in WEIGHTS if all(name in looks for looks in windows)]
    total, parts = sum(WEIGHTS[name] for name in shared), []
    for name in shared:
        values = np.vstack([looks[name] for looks in windows])
        usual = np.vstack([looks[name] for looks in references if name in looks] or [values])
        # From their own mean alone, the frames of a frozen feed would seem to differ.
        values -= 0.75 * values.mean(axis=0) + 0.25 * usual.mean(axis=0)
        if name == "tone":
            values /= np.sqrt(np.square(values).mean(axis=0)) + 1
        lengths = np.linalg.norm(values, axis=1, keepdims=True) + 1e-6
        parts.append(values * np.float32(np.sqrt(WEIGHTS[name] / total)) / lengths)
    return np.hstack(parts)


def closeness(likeness: Floats, image: int) -> Floats:
    """From one image's likeness to all, how far each counts as its near copy: up to about 1."""
    # Images of one new kind are all alike, and a copy stands out among them.
    rank = min(_KINDRED, len(likeness))
    kindred = np.partition(likeness, -rank)[-rank].clip(0, _MAX_KINDRED_LIKENESS)
    close = (likeness - kindred) / (1 - kindred)
    # The frames of a burst or a track follow each other.
    close += _NEXT_FRAME * np.exp(-np.abs(np.arange(len(close)) - image) / _FRAMES)
    close[image] = 0
    return np.asarray(close, np.float32)
