"""The views of many images as a few arrays, which is how they travel and are measured."""

from collections.abc import Sequence
from dataclasses import dataclass, fields, replace
from itertools import chain
from typing import Any, overload

import numpy as np
from numpy.typing import NDArray

from driftguard.features.views import MOSAIC, OUTLINE, OVERVIEW, Pixels, Views
from driftguard.uen.geometry import VIEW


@dataclass(frozen=True)
class ViewStack(Sequence[Views]):
    """Each field of `Views`, with a row for each image that has it."""

    width: NDArray[np.int32]
    height: NDArray[np.int32]
    thumbnail: Pixels
    tiles: Pixels  # (tiles, 32, 32, 3), of one image after another
    tile_count: NDArray[np.intp]
    overview: Pixels
    blocks: Pixels
    outline: Pixels
    digest: NDArray[np.int64]
    preview: list[bytes | None]

    @classmethod
    def of(cls, views: Sequence[Views]) -> "ViewStack":
        if isinstance(views, ViewStack):
            return views
        tiles = [tile for each in views if each.tiles is not None for tile in each.tiles]
        return cls(
            np.array([each.width for each in views], np.int32),
            np.array([each.height for each in views], np.int32),
            _stacked([each.thumbnail for each in views], VIEW, VIEW, 3),
            _stacked(tiles, VIEW, VIEW, 3),
            np.array([0 if each.tiles is None else len(each.tiles) for each in views], np.intp),
            _stacked([each.overview for each in views], OVERVIEW, OVERVIEW, 3),
            _stacked([each.blocks for each in views], MOSAIC, MOSAIC),
            _stacked([each.outline for each in views], OUTLINE, OUTLINE),
            np.array([each.digest for each in views], np.int64),
            [each.preview for each in views],
        )

    @classmethod
    def concat(cls, stacks: Sequence["ViewStack"]) -> "ViewStack":
        return cls(*(joined([getattr(s, field.name) for s in stacks]) for field in fields(cls)))

    def for_the_network(self) -> "ViewStack":
        """Without the views that only the measures read, which are four fifths of its bytes."""
        nothing = np.empty((len(self), 0), np.uint8)
        return replace(self, overview=nothing, blocks=nothing, outline=nothing)

    def __len__(self) -> int:
        return len(self.digest)

    @overload
    def __getitem__(self, row: int) -> Views: ...
    @overload
    def __getitem__(self, row: slice) -> Sequence[Views]: ...
    def __getitem__(self, row: int | slice) -> Views | Sequence[Views]:
        if isinstance(row, slice):
            return [self[each] for each in range(len(self))[row]]
        first, count = self.tile_count[:row].sum(), self.tile_count[row]
        return Views(
            int(self.width[row]),
            int(self.height[row]),
            self.thumbnail[row],
            self.tiles[first : first + count] if count else None,
            self.overview[row],
            self.blocks[row],
            self.outline[row],
            int(self.digest[row]),
            self.preview[row],
        )


def _stacked(views: list[Pixels], *shape: int) -> Pixels:
    return np.array([view for view in views if view.size], np.uint8).reshape(-1, *shape)


def joined(parts: Sequence[Any]) -> Any:
    """Arrays or lists, one after another."""
    return np.concatenate(parts) if isinstance(parts[0], np.ndarray) else [*chain(*parts)]
