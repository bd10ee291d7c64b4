"""A trained UEN rearranged for scoring: the same Z, from fewer and larger operations."""

import copy

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.fusion import fuse_conv_bn_eval

from driftguard.uen.erasing import Square
from driftguard.uen.network import UEN, Branch, Levels, with_margin


class FoldedUEN:
    def __init__(self, network: UEN, device: torch.device, dtype: torch.dtype) -> None:
        network = copy.deepcopy(network).requires_grad_(False)
        self._branches = [branch for branch in network.branches if isinstance(branch, Branch)]
        for layer in list(network.branches.modules()):
            if isinstance(layer, nn.Sequential):
                layer[0], layer[1] = fuse_conv_bn_eval(layer[0], layer[1]), nn.Identity()  # type: ignore[type-var, arg-type]
        network.branches.to(device, dtype, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._dtype = dtype
        self._merge = network.merge.to(device)
        # Every branch's last convolution reads the erased view, so one does for all three.
        finest = [branch.across[-1].state_dict() for branch in self._branches]
        weight, bias = (torch.cat([part[name] for part in finest]) for name in ("weight", "bias"))
        self._finest = weight, bias
        # A 2x2 transposed convolution of stride 2 is a matrix from one cell to its four children.
        self._ups = [
            [kernel.permute(0, 2, 3, 1).flatten(1) for kernel in branch.up.parameters()]
            for branch in self._branches
        ]

    def encode(self, erased: Tensor) -> list[Levels]:
        erased = erased.to(self._dtype)
        return [branch.encode(erased) for branch in self._branches]

    def upsample(self, encoded: list[Levels], region: Square) -> Tensor:
        """The branches' features over `region`: (n * pixels, features)."""
        finest = F.conv2d(with_margin(encoded[0].erased, region), *self._finest).permute(0, 2, 3, 1)
        outputs = finest.chunk(len(encoded), dim=-1)
        for branch, ups, levels, output in zip(
            self._branches, self._ups, encoded, outputs, strict=True
        ):
            features, *details = (
                convolution(with_margin(level, region)).permute(0, 2, 3, 1)
                for convolution, level in zip(branch.across, levels[:0:-1], strict=False)
            )
            for up, detail in zip(ups, [*details, output], strict=True):
                children = (features.relu_() @ up).unflatten(3, (2, 2, -1)).transpose(2, 3)
                detail.unflatten(1, (-1, 2)).unflatten(3, (-1, 2)).add_(children)
                features = detail
        return torch.relu_(finest).flatten(0, 2)

    def z(self, features: Tensor) -> Tensor:
        """Z as (100, rows of `features`), in float32."""
        return torch.mm(self._merge.weight, features.float().T).add_(self._merge.bias[:, None])
