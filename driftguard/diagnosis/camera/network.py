"""The shipped network, which tells faults from weather in any camera's symptoms."""

from collections.abc import Sequence
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np
import torch
from safetensors.torch import load
from torch import Tensor, nn

from driftguard.diagnosis.camera.symptoms import Symptoms
from driftguard.diagnosis.cause import CauseKind
from driftguard.diagnosis.traits import Floats

NAME = "camera-faults-1"
KINDS: tuple[CauseKind, ...] = (
    "blur",
    "resolution",
    "noise",
    "compression",
    "darker",
    "brighter",
    "contrast",
    "color",
    "channel_order",
    "obstruction",
    "moved",
    "orientation",
)
MOST_FRAMES = 8  # that it looks at together
WIDTH, CHANNELS = 128, 32


class Reading(NamedTuple):
    logits: Floats  # (frames, KINDS)
    features: Floats  # (frames, WIDTH), from which the logits follow
    covered: Floats  # (12, 12) the log odds that something on the lens hides each cell


class FaultNetwork(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, figures: int, maps: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(figures))
        self.register_buffer("scale", torch.ones(figures))
        self.frame = nn.Sequential(
            nn.Linear(figures, 2 * WIDTH), nn.SiLU(), nn.Linear(2 * WIDTH, WIDTH), nn.SiLU()
        )
        self.place = nn.Conv2d(maps, CHANNELS, 1)
        self.context = nn.Linear(WIDTH, CHANNELS)
        self.around = nn.ModuleList(
            nn.Conv2d(CHANNELS, CHANNELS, 3, padding=reach, dilation=reach) for reach in (1, 2, 1)
        )
        self.cover = nn.Conv2d(CHANNELS, 1, 1)
        self.joint = nn.Sequential(nn.Linear(2 * WIDTH + 2 * CHANNELS + 1, WIDTH), nn.SiLU())
        self.kinds = nn.Linear(WIDTH, len(KINDS))

    def forward(self, by_frame: Tensor, present: Tensor, by_place: Tensor) -> tuple[Tensor, ...]:
        """For windows that are padded to one length; `present` is 1 for their real frames."""
        frames = self.frame((by_frame - self.centre) / self.scale)
        window = (frames * present[..., None]).sum(dim=1) / present.sum(dim=1, keepdim=True)
        places = nn.functional.silu(self.place(by_place) + self.context(window)[..., None, None])
        for layer in self.around:
            places = places + nn.functional.silu(layer(places))
        covered = self.cover(places)
        pooled = [window, places.mean(dim=(2, 3)), *(m.amax(dim=(2, 3)) for m in (places, covered))]
        shared = torch.cat(pooled, dim=1)[:, None].expand(-1, frames.shape[1], -1)
        features = self.joint(torch.cat([frames, shared], dim=2))
        return self.kinds(features), features, covered[:, 0]

    def read(self, windows: Sequence[Symptoms]) -> list[Reading]:
        lengths = [len(window.by_frame) for window in windows]
        frames = [torch.from_numpy(window.by_frame) for window in windows]
        present = (torch.arange(max(lengths)) < torch.tensor(lengths)[:, None]).float()
        places = torch.from_numpy(np.stack([window.by_place for window in windows]))
        with torch.inference_mode():
            outputs = self(nn.utils.rnn.pad_sequence(frames, batch_first=True), present, places)
        logits, features, covered = (output.float().numpy() for output in outputs)
        return [
            Reading(logits[at, :length], features[at, :length], covered[at])
            for at, length in enumerate(lengths)
        ]

    @classmethod
    def from_bytes(cls, content: bytes) -> "FaultNetwork":
        weights = {name: tensor.float() for name, tensor in load(content).items()}
        with torch.device("meta"):  # so that the user's random numbers are left alone
            network = cls(len(weights["centre"]), weights["place.weight"].shape[1])
        network.load_state_dict(weights, assign=True)
        return network


@cache
def shipped_network() -> FaultNetwork:
    file = files("driftguard.diagnosis").joinpath(f"shipped/{NAME}.safetensors")
    return FaultNetwork.from_bytes(file.read_bytes())
