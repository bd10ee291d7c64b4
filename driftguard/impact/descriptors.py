"""Vectors in which images of one class lie close together."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard.features.blocks.block import Floats
from driftguard.features.blocks.layout import grid
from driftguard.features.blocks.structure import Structure
from driftguard.stats.sample import Sample

FAINT_COLOUR = 0.5  # a squared length, under which colour fades out instead of being scaled up


def appearance(images: Sample) -> Floats:
    """Shape and colour, which exposure, contrast, compression and slight noise hardly move."""
    parts = []
    if "layout" in images.blocks:
        layout = images.blocks["layout"]
        brightness = _flat(grid(layout, "brightness"))
        casts = np.hstack([_flat(grid(layout, name)) for name in ("red_cast", "blue_cast")])
        parts.append(unit(casts / (brightness.mean(axis=1, keepdims=True) + 5), FAINT_COLOUR))
        if "structure" not in images.blocks:
            parts.append(pattern(brightness))
    if "structure" in images.blocks:
        structure = Structure.unpack(images.blocks["structure"])
        contrast = np.exp(structure.coarse)
        # Noise draws edges on flat ground, so each cell counts by its contrast.
        weights = contrast / (contrast + contrast.mean(axis=(1, 2), keepdims=True))
        fine = _halved(structure.edges) * weights
        parts += [unit(_flat(np.stack([e.real, e.imag], axis=1))) for e in (fine, _halved(fine))]
        parts += [pattern(_flat(np.exp(structure.brightness))), pattern(_flat(weights))]
    return np.hstack(parts or [np.zeros((len(images), 1), np.float32)])


def pattern(rows: NDArray[Any]) -> Floats:
    """Each row without its level and its scale."""
    return unit(rows - rows.mean(axis=1, keepdims=True))


def unit(rows: NDArray[Any], faint: float = 1e-12) -> Floats:
    squares = np.square(rows, dtype=np.float64).sum(axis=1, keepdims=True)
    return np.asarray(rows / np.sqrt(squares + faint), np.float32)


class Distances:
    """Squared distances to the reference's vectors. Those among them average 1."""

    def __init__(self, vectors: Floats) -> None:
        self._centre = vectors.mean(axis=0)
        self._scale = np.float32(np.sqrt(2 * vectors.var(axis=0).sum()) + 1e-3)
        self._vectors = (vectors - self._centre) / self._scale
        self._squares = np.square(self._vectors).sum(axis=1)

    def __call__(self, vectors: Floats) -> Floats:
        scaled = (vectors - self._centre) / self._scale
        distances: Floats = (-2 * scaled) @ self._vectors.T
        distances += self._squares
        distances += np.square(scaled).sum(axis=1, keepdims=True)
        return distances.clip(min=0, out=distances)


def _flat(maps: NDArray[Any]) -> NDArray[Any]:
    return maps.reshape(len(maps), -1)


def _halved(maps: NDArray[Any]) -> NDArray[Any]:
    rows = maps[:, ::2] + maps[:, 1::2]
    return np.asarray(rows[:, :, ::2] + rows[:, :, 1::2])
