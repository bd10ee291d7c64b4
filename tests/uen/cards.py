"""What the tests of devices share."""

import numpy as np
import pytest
import torch
from PIL import Image

from driftguard.uen.inference import SignatureReader
from driftguard.uen.weights import Weights
from tests.pictures import scenes

CPU, CUDA = torch.device("cpu"), torch.device("cuda", 0)
needs_cuda = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA device")
on_each_device = pytest.mark.parametrize(
    "device", [CPU, pytest.param(CUDA, marks=needs_cuda)], ids=str
)


def reader(device, dtype=torch.float32):
    return SignatureReader(Weights.read("uen-1").network(), device, dtype)


def content_model():
    """Convolutions, products and attention, each wide enough for a card to choose TF32."""
    torch.manual_seed(0)
    return torch.nn.Sequential(
        torch.nn.Conv2d(3, 64, 4, stride=4),
        torch.nn.Conv2d(64, 64, 7, stride=7),
        torch.nn.Flatten(2),
        torch.nn.TransformerEncoderLayer(64, 2, 128, batch_first=True),
        torch.nn.Linear(64, 16),
    )


def on_flat_ground(count, seed, level):
    """A small object on a ground of one grey, where the least rounding could pass for a change."""
    corners = np.random.default_rng(seed).integers(16, 28, (count, 2)).tolist()
    frames = [Image.new("RGB", (64, 64), (level,) * 3) for _ in corners]
    for frame, thing, corner in zip(frames, scenes(count, seed, (20, 20)), corners, strict=True):
        frame.paste(thing, corner)
    return frames
