"""The optional content view: embeddings, for shifts in meaning that texture does not show."""

import copy
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from driftguard.errors import DriftguardError
from driftguard.features.content_models.loading import ContentModel, by_name, parameter_hash
from driftguard.uen.accelerator import BatchSize, on_device
from driftguard.uen.float32 import true_float32

GPU_BATCH = 128


class Embedder:
    def __init__(self, model: str | Callable[[Any], Any], device: torch.device) -> None:
        self._device = device
        loaded = on_device(device, partial(_loaded, model, device))
        self._model, self._normalization = loaded.module, loaded.normalization
        self.name, self.revision, self.prepare = loaded.name, loaded.revision, loaded.prepare
        self.batch_size = BatchSize(sys.maxsize if device.type == "cpu" else GPU_BATCH, device)

    def __call__(self, prepared: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
        run = partial(self._run, torch.from_numpy(np.stack(prepared)))
        return on_device(self._device, partial(self.batch_size.fit, run, len(prepared)))

    @torch.no_grad()
    def _run(self, prepared: torch.Tensor, size: int) -> NDArray[np.float32]:
        batches = prepared.split(min(size, len(prepared)))
        return np.concatenate([self._embed(batch) for batch in batches])

    def _embed(self, prepared: torch.Tensor) -> NDArray[np.float32]:
        mean, sd, is_bgr = self._normalization
        pixels = prepared.to(self._device) / 255
        pixels = pixels.flip(3) if is_bgr else pixels
        normalized = (pixels - pixels.new_tensor(mean)) / pixels.new_tensor(sd)
        with true_float32(self._device):
            output = self._model(normalized.permute(0, 3, 1, 2).contiguous())
        embeddings = getattr(output, "pooler_output", output)
        if not isinstance(embeddings, torch.Tensor) or len(embeddings) != len(prepared):
            raise DriftguardError("The content model must return a tensor with one row an image.")
        if not embeddings.isfinite().all():
            raise DriftguardError("The content model returned NaN or infinity.")
        if embeddings.ndim == 4:
            embeddings = embeddings.mean((2, 3))
        return embeddings.reshape(len(prepared), -1).detach().float().cpu().numpy()


def _loaded(model: object, device: torch.device) -> ContentModel:
    if isinstance(model, str):
        return by_name(model, device)
    if isinstance(model, torch.nn.Module):
        # A copy, because the user's own may be on another device or in the midst of training.
        module = copy.deepcopy(model).eval().to(device)
        return ContentModel(module, f"module:{type(model).__name__}@{parameter_hash(model)}")
    raise DriftguardError(
        "content must be a model's name or a torch module. For embeddings that you "
        "have already, use scores.with_embeddings()."
    )
