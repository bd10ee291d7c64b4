"""A batch's views on a card."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from driftguard.features.view_stack import ViewStack
from driftguard.features.views import OVERVIEW, block_lines
from driftguard.uen.geometry import VIEW


class CardViews(NamedTuple):
    """As `ViewStack` has them, and all in bytes but the first."""

    size: Tensor  # (images, 2): width and height
    thumbnail: Tensor
    overview: Tensor
    blocks: Tensor
    outline: Tensor

    @classmethod
    def upload(cls, views: ViewStack, rows: slice, device: torch.device) -> "CardViews":
        def sent(array: NDArray[Any]) -> Tensor:
            tensor = torch.from_numpy(array)
            return (tensor.pin_memory() if device.type == "cuda" else tensor).to(
                device, non_blocking=True
            )

        size = sent(np.stack([views.width[rows], views.height[rows]], axis=1))
        thumbnail = sent(views.thumbnail[rows])
        larger = (views.overview, views.blocks, views.outline)
        if len(views.overview) == len(views):
            return cls(size, thumbnail, *(sent(view[rows]) for view in larger))
        # A lean stack has them only for the images that are larger than their thumbnails.
        held, first = np.flatnonzero(views.tile_count[rows]), views.tile_count[: rows.start]
        start, whole = np.count_nonzero(first), _from_thumbnails(thumbnail)
        for made, view in zip(whole, larger, strict=True):
            made.index_copy_(0, sent(held), sent(view[start : start + len(held)]))
        return cls(size, thumbnail, *whole)


@cache  # a copy to the card in every batch would make the host wait for it
def constant(device: torch.device, make: Callable[..., NDArray[Any]], *arguments: Any) -> Tensor:
    return torch.tensor(make(*arguments), device=device)


def _from_thumbnails(thumbnail: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """The overview, blocks and outline of 32x32 images, in Pillow's own integer arithmetic."""
    red, green, blue = thumbnail.int().unbind(3)
    luma = (19595 * red + 38470 * green + 7471 * blue + 0x8000) >> 16
    lines = constant(thumbnail.device, block_lines, VIEW)
    factor = OVERVIEW // VIEW
    overview = thumbnail[:, :, None, :, None].expand(-1, -1, factor, -1, factor, -1)
    return (
        overview.reshape(-1, OVERVIEW, OVERVIEW, 3),
        luma.byte().index_select(1, lines).index_select(2, lines),
        _tripled(_tripled(luma).mT).mT.byte().contiguous(),
    )


def _tripled(luma: Tensor) -> Tensor:
    """Bilinearly, along the last axis."""
    before = torch.cat([luma[..., :1], luma[..., :-1]], dim=2)
    after = torch.cat([luma[..., 1:], luma[..., -1:]], dim=2)
    thirds = [(2 * luma + before + 1) // 3, luma, (2 * luma + after + 1) // 3]
    return torch.stack(thirds, dim=3).flatten(2)
