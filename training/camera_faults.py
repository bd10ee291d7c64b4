"""Trains the network that finds a camera's faults. docs/model-card.md has the command."""

import argparse
import multiprocessing
from functools import partial
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

from driftguard.diagnosis.camera.network import FaultNetwork
from training.camera_examples import UNKNOWN, Example, examples_of_camera

BATCH = 128
LEARNING_RATE = 4e-3
WEIGHT_DECAY = 0.1
COVER_WEIGHT = 10


def gathered(cameras: int, streams: list[Path]) -> Example:
    with multiprocessing.Pool() as pool:
        parts = pool.map(partial(examples_of_camera, streams=streams), range(cameras), chunksize=1)
    return Example(*map(np.concatenate, zip(*parts, strict=True)))


def fit(examples: Example, device: str, steps: int, disturbance: float, seed: int = 0) -> bytes:
    """`disturbance`: noise on the inputs, so that none is trusted more exactly than generated
    cameras can teach."""
    torch.manual_seed(seed)
    torch.set_flush_denormal(True)  # decayed weights get that small, and are then slow
    data = [torch.from_numpy(part).to(device) for part in examples]
    network = FaultNetwork(examples.by_frame.shape[-1], examples.by_place.shape[1]).to(device)
    first_frames = data[0][:, 0].float()
    network.centre, network.scale = first_frames.mean(dim=0), first_frames.std(dim=0) + 0.1
    optimizer = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, LEARNING_RATE, steps, pct_start=0.05)
    for step in range(1, steps + 1):
        rows = torch.randint(len(data[0]), (BATCH,), device=device)
        by_frame, present, by_place, kinds, covered = (part[rows].float() for part in data)
        if step % 2:
            by_place, covered = by_place.flip(-1), covered.flip(-1)
        # The same in every frame of a window, so that their mean does not remove it.
        offsets = disturbance * network.scale * torch.randn_like(by_frame[:, :1])
        kept = dropout(torch.ones_like(offsets), disturbance / 3)
        by_frame = network.centre + (by_frame + offsets - network.centre) * kept
        by_place = by_place + disturbance / 2 * torch.randn_like(by_place)
        logits, _, cells = network(by_frame, present, by_place)
        loss = _loss(logits, kinds, present[..., None]) * kinds.shape[-1]
        optimizer.zero_grad()
        (loss + COVER_WEIGHT * _loss(cells, covered, 1)).backward()
        torch.nn.utils.clip_grad_norm_(network.parameters(), 2)
        optimizer.step()
        schedule.step()
        if step % (steps // 5) == 0:
            print(f"step {step}: loss {loss.item():.3f}", flush=True)
    return save({name: t.half().cpu().contiguous() for name, t in network.state_dict().items()})


def _loss(logits: Tensor, labels: Tensor, weights: Tensor | float) -> Tensor:
    known = (labels != UNKNOWN) * weights
    losses = binary_cross_entropy_with_logits(logits, labels.clip(min=0), reduction="none")
    return (losses * known).sum() / known.sum()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path)
    parser.add_argument("streams", type=Path, nargs="*", help="folders of healthy frames")
    parser.add_argument("--cameras", type=int, default=720)
    parser.add_argument("--steps", type=int, default=6000)
    parser.add_argument("--disturbance", type=float, default=0.2)
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    examples = gathered(options.cameras, options.streams)
    options.out.write_bytes(fit(examples, options.device, options.steps, options.disturbance))


if __name__ == "__main__":
    main()
