"""Scoring on a GPU, beside ResNet-18. Makes its own images, and needs no Prefect or Evidently."""

import argparse
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import torch

import driftguard
from benchmarks import resnet
from benchmarks.data import print_table
from benchmarks.timing import decode_alone, decode_and_embed, median_seconds
from driftguard.uen.devices import resolve_device
from driftguard.uen.inference import SignatureReader
from driftguard.uen.weights import Weights
from tests.pictures import scenes

DISTINCT = 64
ROUNDS = 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--files", type=int, default=8192)
    parser.add_argument("--decoded", type=int, default=131_072)
    options = parser.parse_args()
    device, dtype = resolve_device(options.device), getattr(torch, options.precision)
    settings = driftguard.Settings(device=options.device, precision=options.precision)
    score = partial(driftguard.score, settings=settings)
    reader = SignatureReader(Weights.read(settings.weights).network(), device, dtype)
    peer = resnet.resnet18(pretrained=False).to(device, dtype)

    photos = scenes(DISTINCT, seed=0, size=(500, 375))
    small = np.stack([np.asarray(photo.resize((32, 32))) for photo in photos])
    decoded = small[np.arange(options.decoded) % DISTINCT]
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{index}.jpg") for index in range(options.files)]
        for index, file in enumerate(files):
            photos[index % DISTINCT].save(file, quality=90)
        from_memory = {
            "32x32 images in host memory, the network alone": partial(reader, decoded),
            "32x32 images in host memory to scores": partial(score, decoded),
        }
        from_files = {
            "JPEG files, decoding alone": partial(decode_alone, files),
            "JPEG files to scores": partial(score, files),
            "JPEG files through ResNet-18": partial(decode_and_embed, peer, files, batch=64),
        }
        rows = [
            [name, f"{count / seconds:,.0f}"]
            for count, contenders in ((len(decoded), from_memory), (len(files), from_files))
            for name, seconds in median_seconds(contenders, ROUNDS).items()
        ]
    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    print_table(f"{card}, {options.precision}; median of {ROUNDS}", ["Case", "Images/s"], rows)

    on_cpu = driftguard.score(photos, driftguard.Settings(device="cpu")).to_pandas()["nll"]
    gap = (score(photos).to_pandas()["nll"] - on_cpu).abs().max()
    print(f"\nLargest difference in L_e from float32 on the CPU: {gap:.5f} bits")


if __name__ == "__main__":
    main()
