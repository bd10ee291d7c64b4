"""Where a patch is erased from a view, and what takes its place."""

from functools import cache
from typing import Literal, NamedTuple

import numpy as np
import torch
from torch import Tensor

from driftguard.uen.float32 import product
from driftguard.uen.geometry import PATCH, VIEW

Erasing = Literal["center", "corner", "side"]


class Square(NamedTuple):
    top: int
    left: int
    size: int = PATCH

    def of(self, maps: Tensor) -> Tensor:
        """This square of `maps`, shaped (..., 32, 32)."""
        return maps[..., self.top : self.top + self.size, self.left : self.left + self.size]

    def pixels(self, views: Tensor) -> Tensor:
        """This square of views (n, 3, 32, 32) as contiguous (n, 3, pixels)."""
        return self.of(views).contiguous().flatten(2)


WHOLE_VIEW = Square(0, 0, VIEW)
PLACEMENTS: dict[Erasing, tuple[Square, ...]] = {
    "center": (Square(8, 8),),
    "corner": (Square(0, 0), Square(0, 16), Square(16, 0), Square(16, 16)),
    "side": (Square(0, 8), Square(8, 0), Square(8, 16), Square(16, 8)),
}


def to_unit_range(pixels: Tensor) -> Tensor:
    """uint8 (n, 32, 32, 3) to float32 (n, 3, 32, 32) in [-1, 1], channels last in memory."""
    return pixels.permute(0, 3, 1, 2).float().div_(127.5).sub_(1.0)


def erase(views: Tensor, patch: Square) -> Tensor:
    """Views (n, 3, 32, 32) without their patch, and with its mask as a fourth channel.

    The hole holds the smoothest continuation of its rim. That carries nothing of the erased
    pixels, and spares a small network from learning to interpolate.
    """
    rim, weights = _smooth_fill(patch, views.device)
    fill = product(views.flatten(2).index_select(2, rim), weights)
    erased = views.new_zeros(len(views), VIEW, VIEW, 4).permute(0, 3, 1, 2)
    erased[:, :3] = views
    patch.of(erased)[:, :3] = fill.unflatten(2, (PATCH, PATCH))
    patch.of(erased)[:, 3] = 1.0
    return erased


@cache
def _smooth_fill(patch: Square, device: torch.device) -> tuple[Tensor, Tensor]:
    """The rim's flat indices, and the matrix that solves Laplace's equation inside it."""
    line = np.eye(VIEW, k=1) + np.eye(VIEW, k=-1)
    neighbours = np.kron(line, np.eye(VIEW)) + np.kron(np.eye(VIEW), line)
    hole = patch.of(torch.arange(VIEW * VIEW).view(VIEW, VIEW)).flatten().numpy()
    touching = neighbours[hole]
    rim = np.setdiff1d(np.flatnonzero(touching.any(axis=0)), hole)
    laplacian = np.diag(touching.sum(axis=1)) - touching[:, hole]
    weights = np.linalg.solve(laplacian, touching[:, rim]).T
    # Cached for scoring and training alike, so these must not be inference-only tensors.
    with torch.inference_mode(False):
        return torch.tensor(rim, device=device), torch.tensor(weights).float().to(device)
