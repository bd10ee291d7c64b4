"""Choosing where the network runs."""

import torch

from driftguard.errors import DriftguardError


def resolve_device(name: str) -> torch.device:
    """`name` as a device that exists. Only "auto" ever settles for the CPU."""
    if name == "auto":
        if torch.cuda.is_available():
            return resolve_device("cuda")
        return torch.device("mps" if torch.backends.mps.is_available() else "cpu")
    present = ["cpu"]
    if torch.backends.mps.is_available():
        present.append("mps")
    if torch.cuda.is_available():
        present += ["cuda", *(f"cuda:{index}" for index in range(torch.cuda.device_count()))]
    if name not in present:
        raise DriftguardError(
            f"The device {name!r} is not available here. Choose from: auto, {', '.join(present)}."
        )
    if name == "cuda":
        return torch.device("cuda", torch.cuda.current_device())
    return torch.device(name)
