"""Fitting a `Network`."""

from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

from driftguard.diagnosis.network import Network
from driftguard.diagnosis.traits import Floats

BATCH = 256
LEARNING_RATE = 3e-3
WEIGHT_DECAY = 0.02

# From the outputs for some examples, and those examples' rows.
Loss = Callable[[Tensor, Tensor], Tensor]


def fit(inputs: Floats, widths: Sequence[int], loss: Loss, epochs: int) -> Network:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)  # dead units' weights decay that far, and are then slow
    centre, scale = inputs.mean(axis=0), inputs.std(axis=0) + np.float32(0.05)
    examples = torch.from_numpy((inputs - centre) / scale)
    layers = [nn.Linear(*sides) for sides in pairwise([inputs.shape[1], *widths])]
    model = nn.Sequential(
        *(part for layer in layers[:-1] for part in (layer, nn.ReLU())), layers[-1]
    )
    steps = epochs * max(1, len(examples) // BATCH)
    optimizer = torch.optim.AdamW(model.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, steps, pct_start=0.1)
    for _ in range(steps):
        rows = torch.randint(len(examples), (BATCH,))
        optimizer.zero_grad()
        loss(model(examples[rows]), rows).backward()
        optimizer.step()
        schedule.step()
    arrays = [(layer.weight.detach().numpy().T, layer.bias.detach().numpy()) for layer in layers]
    return Network(centre, scale, tuple(arrays))
