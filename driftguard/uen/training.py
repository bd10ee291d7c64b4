"""The training loop, with validation, checkpoints and exact resumption."""

import hashlib
import io
import pickle
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch

from driftguard.errors import DriftguardError
from driftguard.storage.files import write_atomically
from driftguard.uen.erasing import PLACEMENTS, Erasing, to_unit_range
from driftguard.uen.losses import losses
from driftguard.uen.network import UEN
from driftguard.uen.optimizer import Optimizer
from driftguard.uen.training_views import TrainingViews, Views
from driftguard.uen.weights import save_weights

WARMUP_SHARE = 0.02
MAX_GRADIENT_NORM = 1.0


@dataclass(frozen=True)
class Recipe:
    steps: int
    batch_size: int = 64
    learning_rate: float = 3e-3
    erasing: Erasing = "center"
    reconstruction_weight: float = 0.8
    seed: int = 0

    def learning_rate_at(self, step: int) -> float:
        warmup = (step + 1) / (WARMUP_SHARE * self.steps + 1)
        return self.learning_rate * min(warmup, 1 - step / self.steps)


class Progress(NamedTuple):
    steps_done: int
    training_bits: float
    validation_bits: float | None  # measured at each checkpoint


def train(
    views: TrainingViews,
    recipe: Recipe,
    out: Path,
    device: torch.device,
    *,
    checkpoint_every: int = 1000,
    resume: bool = False,
) -> Iterator[Progress]:
    """Train, yielding after each step. Every checkpoint also writes usable weights to `out`."""
    torch.manual_seed(recipe.seed)
    network = UEN(recipe.erasing).to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    optimizer = Optimizer(network)
    run = asdict(recipe) | {"images": hashlib.sha256(views.validation.tobytes()).hexdigest()}
    del run["steps"]  # a resumed run may be made longer
    first_step = _restore(checkpoint_path(out), run, network, optimizer) if resume else 0
    placements = PLACEMENTS[recipe.erasing]
    weight = recipe.reconstruction_weight

    for step in range(first_step, recipe.steps):
        # A generator for each step, so that a resumed run draws the very same batches.
        pixels = views.batch(recipe.batch_size, np.random.default_rng([recipe.seed, step]))
        batch = to_unit_range(torch.from_numpy(pixels).to(device))
        bits, square_error = losses(network.train(), batch, placements[step % len(placements)])
        if not bits.isfinite():
            raise DriftguardError(f"Training diverged at step {step}. Lower the learning rate.")
        network.zero_grad()
        torch.autograd.backward(weight * square_error + (1 - weight) * bits)
        torch.nn.utils.clip_grad_norm_(network.parameters(), MAX_GRADIENT_NORM)
        optimizer.step(recipe.learning_rate_at(step))

        done, validation_bits = step + 1, None
        if done % checkpoint_every == 0 or done == recipe.steps:
            validation_bits = _mean_bits(network, views.validation, device)
            _checkpoint(checkpoint_path(out), run, done, network, optimizer)
            save_weights(network, out)
        yield Progress(done, bits.item(), validation_bits)
    save_weights(network, out)
    checkpoint_path(out).unlink(missing_ok=True)


def checkpoint_path(out: Path) -> Path:
    return out.with_name(out.name + ".checkpoint")


@torch.no_grad()
def _mean_bits(network: UEN, pixels: Views, device: torch.device) -> float:
    placements = PLACEMENTS[network.erasing]
    total = sum(
        len(chunk) * losses(network.eval(), to_unit_range(chunk.to(device)), patch)[0].item()
        for chunk in torch.from_numpy(pixels).split(64)
        for patch in placements
    )
    return total / (len(pixels) * len(placements))


def _checkpoint(
    path: Path, run: dict[str, Any], step: int, network: UEN, optimizer: Optimizer
) -> None:
    state = {"network": network.state_dict(), "optimizer": optimizer.state_dict()}
    buffer = io.BytesIO()
    torch.save({"run": run, "step": step, **state}, buffer)
    write_atomically(path, buffer.getvalue())


def _restore(path: Path, run: dict[str, Any], network: UEN, optimizer: Optimizer) -> int:
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except FileNotFoundError:
        raise DriftguardError(f"There is no checkpoint {path} to resume from.") from None
    except (pickle.UnpicklingError, RuntimeError, EOFError):
        raise DriftguardError(f"The checkpoint {path} is damaged.") from None
    if changed := [key for key, value in run.items() if saved["run"].get(key) != value]:
        raise DriftguardError(f"The checkpoint {path} was made with other {', '.join(changed)}.")
    network.load_state_dict(saved["network"])
    optimizer.load_state_dict(saved["optimizer"])
    return int(saved["step"])
