"""The paper's two losses."""

import torch
from torch import Tensor

from driftguard.uen.erasing import WHOLE_VIEW, Square, erase
from driftguard.uen.likelihood import Mixture
from driftguard.uen.network import UEN, Levels

# Decoding a whole view costs several times all the rest, so L_r is estimated from a part of
# each shuffled batch. The estimate is unbiased.
RECONSTRUCTED_SHARE = 1 / 16


def losses(network: UEN, views: Tensor, patch: Square) -> tuple[Tensor, Tensor]:
    """L_e in bits a sub-pixel, and L_r as a mean square, of views (n, 3, 32, 32)."""
    erased = erase(views, patch)
    half_precision = network.training and _has_bfloat16(views.device)
    with torch.autocast(views.device.type, torch.bfloat16, enabled=half_precision):
        encoded = network.encode(erased)
        features = network.upsample(encoded, patch)
        count = max(1, round(len(views) * RECONSTRUCTED_SHARE))
        some = [Levels(*(level[:count] for level in levels)) for levels in encoded]
        decoded = network.reconstruct(network.upsample(some, WHOLE_VIEW))
    kept = 1 - erased[:count, 3:]
    square_error = (decoded.float() - views[:count]).square() * kept
    # Means are needed to a fraction of a grey level, which half precision cannot hold.
    mixture = Mixture.from_z(network.z(features.float()), patch.pixels(erased[:, :3]))
    return mixture.bits(patch.pixels(views)).mean(), square_error.mean() / kept.mean()


def _has_bfloat16(device: torch.device) -> bool:
    if device.type == "cuda":
        return torch.cuda.get_device_capability(device) >= (8, 0)  # of this card, not the current
    if device.type != "cpu" or not hasattr(torch.cpu, "get_capabilities"):
        return False  # torch 2.9 has no public way to ask, and float32 is only slower
    return bool(torch.cpu.get_capabilities().get("avx512_bf16"))
