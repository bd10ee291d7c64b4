"""A trained UEN rearranged for scoring: the same Z, from fewer and larger operations."""

import copy
from typing import Any

import torch
from torch import Tensor
from torch.nn.utils.fusion import fuse_conv_bn_eval

from driftguard.uen.erasing import Square
from driftguard.uen.float32 import convolve, product
from driftguard.uen.network import UEN, Levels, with_margin


class FoldedUEN:
    def __init__(self, network: UEN, device: torch.device, dtype: torch.dtype) -> None:
        network = copy.deepcopy(network).requires_grad_(False)
        branches: list[Any] = list(network.branches)
        self._dtype = dtype
        self._merge = network.merge.to(device)
        self._down = [
            [_Convolution([fuse_conv_bn_eval(*layer[:2])], device, dtype) for layer in branch.down]
            for branch in branches
        ]
        self._across = [
            [_Convolution([layer], device, dtype) for layer in branch.across[:-1]]
            for branch in branches
        ]
        # Every branch's last convolution reads the erased view, so one does for all three.
        self._finest = _Convolution([branch.across[-1] for branch in branches], device, dtype)
        # A 2x2 transposed convolution of stride 2 is a matrix from one cell to its four children.
        self._ups = [
            [layer.weight.permute(0, 2, 3, 1).flatten(1).to(device, dtype) for layer in branch.up]
            for branch in branches
        ]

    def encode(self, erased: Tensor) -> list[Levels]:
        erased, encoded = erased.to(self._dtype), []
        for convolutions in self._down:
            maps = [erased]
            for convolution in convolutions:
                maps.append(convolution(maps[-1]).relu_())
            encoded.append(Levels(*maps))
        return encoded

    def upsample(self, encoded: list[Levels], region: Square) -> Tensor:
        """The branches' features over `region`: (n * pixels, features)."""
        finest = self._finest(with_margin(encoded[0].erased, region)).permute(0, 2, 3, 1)
        outputs = finest.chunk(len(encoded), dim=-1)
        for across, ups, levels, output in zip(
            self._across, self._ups, encoded, outputs, strict=True
        ):
            features, *details = (
                convolution(with_margin(level, region)).permute(0, 2, 3, 1)
                for convolution, level in zip(across, levels[:0:-1], strict=True)
            )
            for up, detail in zip(ups, [*details, output], strict=True):
                children = product(features.relu_(), up).unflatten(3, (2, 2, -1)).transpose(2, 3)
                detail.unflatten(1, (-1, 2)).unflatten(3, (-1, 2)).add_(children)
                features = detail
        return torch.relu_(finest).flatten(0, 2)

    def z(self, features: Tensor) -> Tensor:
        """Z as (100, rows of `features`), in float32."""
        return product(self._merge.weight, features.float().T).add_(self._merge.bias[:, None])


class _Convolution:
    """Layers that read the same input, as one."""

    def __init__(self, layers: list[Any], device: torch.device, dtype: torch.dtype) -> None:
        weight = torch.cat([layer.weight for layer in layers])
        self._weight = weight.to(device, dtype, memory_format=torch.channels_last)
        self._bias = torch.cat([layer.bias for layer in layers]).to(device, dtype)
        self._stride, self._padding = layers[0].stride, layers[0].padding

    def __call__(self, maps: Tensor) -> Tensor:
        return convolve(maps, self._weight, self._bias, self._stride, self._padding)
