"""The uncertainty estimation network: three branches, their merge into Z, and the decoder."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from driftguard.uen.erasing import Erasing, Square
from driftguard.uen.geometry import VIEW
from driftguard.uen.likelihood import COMPONENTS, Z_CHANNELS

# Kernel size: channels at 16, 8 and 4 pixels. Wide kernels get fewer, to share the cost evenly.
BRANCH_WIDTHS = {3: (16, 48, 96), 5: (16, 16, 48), 7: (16, 16, 32)}
UPSAMPLED_WIDTHS = (48, 32, 16)
DECODER_WIDTH = 16


class Levels(NamedTuple):
    """What one branch makes of an erased view, at 32, 16, 8 and 4 pixels a side."""

    erased: Tensor
    fine: Tensor
    middle: Tensor
    coarse: Tensor


class Branch(nn.Module):
    def __init__(self, kernel: int, widths: tuple[int, int, int]) -> None:
        super().__init__()
        inputs = (4, *widths)
        self.down = nn.ModuleList(
            nn.Sequential(
                nn.Conv2d(before, after, kernel, stride=2, padding=kernel // 2, bias=False),
                nn.BatchNorm2d(after),
                nn.ReLU(inplace=True),
            )
            for before, after in zip(inputs, widths, strict=False)
        )
        outputs = (widths[-1], *UPSAMPLED_WIDTHS)
        self.across = nn.ModuleList(
            nn.Conv2d(before, after, 3)
            for before, after in zip(reversed(inputs), outputs, strict=True)
        )
        self.up = nn.ModuleList(
            nn.ConvTranspose2d(before, after, 2, stride=2, bias=False)
            for before, after in zip(outputs, UPSAMPLED_WIDTHS, strict=False)
        )

    def encode(self, erased: Tensor) -> Levels:
        maps = [erased]
        for layer in self.down:
            maps.append(layer(maps[-1]))
        return Levels(*maps)

    def upsample(self, levels: Levels, region: Square) -> Tensor:
        """Features at input resolution, computed for `region` alone."""
        coarsest, *finer = (
            convolution(with_margin(level, region))
            for convolution, level in zip(self.across, reversed(levels), strict=True)
        )
        features: Tensor = coarsest.relu_()
        for up, detail in zip(self.up, finer, strict=True):
            features = detail.add_(up(features)).relu_()
        return features


def with_margin(level: Tensor, region: Square) -> Tensor:
    """The part of `level` under `region` and one cell around it; zeros beyond the view."""
    side = level.shape[-1]
    top, left, size = (length * side // VIEW for length in region)
    if min(top, left) == 0 or max(top, left) + size == side:
        level, top, left = F.pad(level, (1, 1, 1, 1)), top + 1, left + 1
    return level[..., top - 1 : top + size + 1, left - 1 : left + size + 1]


class UEN(nn.Module):
    def __init__(self, erasing: Erasing = "center") -> None:
        super().__init__()
        self.erasing = erasing
        self.branches = nn.ModuleList(Branch(*shape) for shape in BRANCH_WIDTHS.items())
        # The 1x1 convolution, held as a matrix so that Z comes out with its pixels innermost.
        self.merge = nn.Linear(len(BRANCH_WIDTHS) * UPSAMPLED_WIDTHS[-1], Z_CHANNELS)
        self.decoder = nn.Sequential(
            nn.Conv2d(Z_CHANNELS, DECODER_WIDTH, 3, padding=1),
            nn.ReLU(inplace=True),
            nn.Conv2d(DECODER_WIDTH, 3, 3, padding=1),
        )
        self._start_near_natural_images()

    def encode(self, erased: Tensor) -> list[Levels]:
        return [branch.encode(erased) for branch in self._branches()]

    def upsample(self, encoded: list[Levels], region: Square) -> Tensor:
        """The branches' features over `region`, side by side: (n, pixels, features)."""
        features = [
            branch.upsample(levels, region).permute(0, 2, 3, 1)
            for branch, levels in zip(self._branches(), encoded, strict=True)
        ]
        return torch.cat(features, dim=-1).flatten(1, 2)

    def z(self, features: Tensor) -> Tensor:
        """Z as (n, 100, pixels)."""
        weight = self.merge.weight.expand(len(features), -1, -1)
        return torch.baddbmm(self.merge.bias[:, None], weight, features.mT)

    def reconstruct(self, features: Tensor) -> Tensor:
        """The decoder's image (n, 3, 32, 32), from the features of whole views."""
        image: Tensor = self.decoder(self.merge(features).unflatten(1, (VIEW, VIEW)).movedim(3, 1))
        return image

    def _branches(self) -> list[Branch]:
        return [branch for branch in self.branches if isinstance(branch, Branch)]

    @torch.no_grad()
    def _start_near_natural_images(self) -> None:
        """Begin with spread-out components in which green follows red and blue follows green."""
        self.merge.weight.mul_(0.1)
        _, offsets, log_scales, coefficients = (
            self.merge.bias.zero_().view(-1, COMPONENTS).split([1, 3, 3, 3])
        )
        offsets[:] = torch.linspace(-0.3, 0.3, COMPONENTS)
        log_scales[:] = torch.tensor([[-2.0], [-3.3], [-3.3]])
        coefficients[:] = torch.tensor([[1.0], [0.0], [1.0]])
