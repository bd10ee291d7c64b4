"""Scoring on a GPU, beside ResNet-18. Makes its own images, and needs no Prefect or Evidently."""

import argparse
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import torch

import driftguard
from benchmarks import resnet
from benchmarks.data import print_table
from benchmarks.timing import decode_alone, decode_and_embed, median_seconds
from driftguard.features.parallel import worker_count
from driftguard.uen.devices import resolve_device
from driftguard.uen.inference import SignatureReader
from driftguard.uen.weights import Weights
from tests.pictures import scenes

DISTINCT = 64
ROUNDS = 3


def rates(count: int, contenders: dict) -> Iterator[list[str]]:
    for name, seconds in median_seconds(contenders, ROUNDS).items():
        yield [name, f"{count / seconds:,.0f}"]


def repeated(photos: list, side: int, count: int) -> np.ndarray:
    resized = np.stack([np.asarray(photo.resize((side, side))) for photo in photos])
    return resized[np.arange(count) % len(photos)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--precision", default="float32")
    parser.add_argument("--images", type=int, default=4096)
    parser.add_argument("--views", type=int, default=131_072, help="for the network alone")
    options = parser.parse_args()
    device, dtype = resolve_device(options.device), getattr(torch, options.precision)
    settings = driftguard.Settings(device=options.device, precision=options.precision)
    score = partial(driftguard.score, settings=settings)
    reader = SignatureReader(Weights.read(settings.weights).network(), device, dtype)
    peer = resnet.resnet18(pretrained=False).to(device, dtype)
    photos = scenes(DISTINCT, seed=0, size=(500, 375))

    def rows(folder: Path) -> Iterator[list[str]]:
        network = partial(reader, repeated(photos, 32, options.views))
        yield from rates(options.views, {"32x32 arrays through the network alone": network})
        files = [folder / f"{index}.jpg" for index in range(options.images)]
        for index, file in enumerate(files):
            photos[index % DISTINCT].save(file, quality=90)
        small, large = (repeated(photos, side, options.images) for side in (32, resnet.SIDE))
        contenders = {
            "224x224 arrays through ResNet-18": partial(resnet.embed, peer, large, batch=64),
            "32x32 arrays to scores": partial(score, small),
            "JPEG files to scores": partial(score, files),
            "JPEG files, decoding alone": partial(decode_alone, files),
            "JPEG files through ResNet-18": partial(decode_and_embed, peer, files, batch=64),
        }
        yield from rates(options.images, contenders)

    card = torch.cuda.get_device_name(device) if device.type == "cuda" else device.type
    setup = f"{card}, {worker_count()} cores, torch {torch.__version__}, {options.precision}"
    with tempfile.TemporaryDirectory() as folder:
        print_table(f"{setup}; median of {ROUNDS}", ["Case", "Images/s"], rows(Path(folder)))

    on_cpu = driftguard.score(photos, driftguard.Settings(device="cpu")).to_pandas()["nll"]
    gap = (score(photos).to_pandas()["nll"] - on_cpu).abs().max()
    print(f"\nLargest difference in L_e from float32 on the CPU: {gap:.1e} bits")


if __name__ == "__main__":
    main()
