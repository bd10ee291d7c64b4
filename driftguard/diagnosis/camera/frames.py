"""A camera's frames, as the arrays that they are compared by."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from driftguard.diagnosis.traits import (
    AT,
    DARK,
    Blocks,
    Floats,
    Rows,
    enlarged,
    flat,
    layout_maps,
    traits_of,
)
from driftguard.features.blocks import structure
from driftguard.features.blocks.structure import CELLS, EDGE_CELLS, Structure

Edges = NDArray[np.complexfloating]

# The shipped network reads these, in this order.
TRAITS = (
    *("brightness", "darkest", "shadows", "median", "highlights", "brightest", "headroom", "range"),
    *("red_tint", "blue_tint", "highlight_red_tint", "highlight_blue_tint"),
    *("log_contrast", "coarse_contrast", "colorfulness", "least_colorfulness"),
    *(f"band_{band}" for band in range(6)),
    *(f"falloff_{band}" for band in range(5)),
    *("sharpness", "noise_floor", "finest_edges", "coarse_edges", "texture", "grain"),
    *("blockiness", "empty_middle_share", "empty_high_share"),
    *("fine_direction", "coarse_direction", "log_aspect"),
    *("ripple_2", "ripple_3_to_4", "ripple_5_to_6", "ripple_8"),
)
BRIGHTNESS, FINE, COARSE, SHARPNESS, RED, BLUE = range(6)  # the maps
FAINT_DETAIL = 0.3  # grey levels


@dataclass(frozen=True)
class Frames:
    traits: Floats  # (frames, TRAITS)
    maps: Floats  # (frames, 6, 12, 12): four logarithms, and two tints
    edges: Edges  # (frames, 24, 24)
    outlined: bool  # from the structure block; else maps and edges are made from the coarse layout

    @classmethod
    def of(cls, blocks: Blocks, outlined: bool) -> "Frames":
        traits = traits_of(blocks)[:, [AT[name] for name in TRAITS]]
        levels, sharpness, red, blue = layout_maps(blocks).swapaxes(0, 1)
        if outlined:
            edges, *logs = Structure.unpack(blocks[structure.BLOCK.column])
            levels, fine, coarse = np.exp(logs)
        else:
            fine, coarse = np.exp(sharpness), np.hypot(*np.gradient(levels, axis=(1, 2)))
            edges = _edges_of(enlarged(np.log(levels + DARK), EDGE_CELLS))
        logs = [np.log(levels + DARK), np.log(fine + FAINT_DETAIL), np.log(coarse + FAINT_DETAIL)]
        maps = np.stack([*logs, sharpness, red, blue], axis=1, dtype=np.float32)
        return cls(traits.astype(np.float32), maps, edges, outlined)

    def __len__(self) -> int:
        return len(self.traits)

    def __getitem__(self, rows: Rows | slice) -> "Frames":
        return Frames(self.traits[rows], self.maps[rows], self.edges[rows], self.outlined)

    def __add__(self, other: "Frames") -> "Frames":
        traits, maps, edges = map(np.concatenate, zip(self._arrays, other._arrays, strict=True))
        return Frames(traits, maps, edges, self.outlined)

    def averaged(self, rows: Rows) -> "Frames":
        """One frame for each row of `rows`."""
        traits, maps, edges = (array[rows].mean(axis=1) for array in self._arrays)
        return Frames(traits, maps, edges, self.outlined)

    def trait(self, name: str) -> Floats:
        return self.traits[:, TRAITS.index(name)]

    @cached_property
    def patterns(self) -> Floats:
        """The maps less their medians, so that what befalls the whole frame drops out."""
        return less_median(self.maps)

    @cached_property
    def outline(self) -> Floats:
        return outline_of(self.edges)

    @property
    def _arrays(self) -> tuple[NDArray[Any], ...]:
        return self.traits, self.maps, self.edges


def outline_of(edges: Edges) -> Floats:
    """Real vectors, whose product is the correlation of two frames' edges."""
    return unit(np.ascontiguousarray(flat(edges), np.complex64).view(np.float32))


def unit(vectors: NDArray[Any]) -> NDArray[Any]:
    """Of length 1, unless they are too faint to have a direction."""
    scaled: NDArray[Any] = vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + 0.05)
    return scaled


def less_median(maps: Floats) -> Floats:
    middle = np.sort(maps.reshape(*maps.shape[:-2], -1), axis=-1)[..., CELLS**2 // 2]
    return maps - middle[..., None, None]


def pooled(edge_cells: Floats) -> Floats:
    """From 24 cells a side to 12."""
    rows = edge_cells[..., ::2, :] + edge_cells[..., 1::2, :]
    return (rows[..., ::2] + rows[..., 1::2]) / 4


def _edges_of(logs: Floats) -> Edges:
    down, across = np.gradient(logs, axis=(1, 2))
    steps = across + 1j * down
    edges: Edges = (steps**2 / (np.abs(steps) ** 2 + structure.HALF_EDGE**2)).astype(np.complex64)
    return edges
