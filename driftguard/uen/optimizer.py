"""Muon for the convolutions and AdamW for the rest, stepped as one."""

from typing import Any

import torch
from torch import Tensor

from driftguard.uen.network import UEN

WEIGHT_DECAY = 0.01


class Optimizer:
    def __init__(self, network: UEN) -> None:
        self._kernels = [weight for weight in network.branches.parameters() if weight.ndim == 4]
        # Muon takes matrices only. These share their memory with the channels-last kernels.
        self._matrices = [_as_matrix(kernel.detach()) for kernel in self._kernels]
        others = [w for w in network.parameters() if all(w is not k for k in self._kernels)]
        self._parts: tuple[torch.optim.Optimizer, ...] = (
            torch.optim.Muon(
                self._matrices, weight_decay=WEIGHT_DECAY, adjust_lr_fn="match_rms_adamw"
            ),
            torch.optim.AdamW(others, betas=(0.9, 0.98), weight_decay=0.0),
        )

    def step(self, learning_rate: float) -> None:
        for kernel, matrix in zip(self._kernels, self._matrices, strict=True):
            assert kernel.grad is not None
            matrix.grad = _as_matrix(kernel.grad)
        for part in self._parts:
            part.param_groups[0]["lr"] = learning_rate
            part.step()

    def state_dict(self) -> list[dict[str, Any]]:
        return [part.state_dict() for part in self._parts]

    def load_state_dict(self, states: list[dict[str, Any]]) -> None:
        for part, state in zip(self._parts, states, strict=True):
            part.load_state_dict(state)


def _as_matrix(kernel: Tensor) -> Tensor:
    return kernel.permute(0, 2, 3, 1).view(len(kernel), -1)
