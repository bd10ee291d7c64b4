"""The optional content view: embeddings, for shifts in meaning that texture does not show."""

import copy
import hashlib
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, partial
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from driftguard.errors import DriftguardError
from driftguard.features.blocks import content
from driftguard.uen.accelerator import BatchSize, on_device
from driftguard.uen.float32 import true_float32

GPU_BATCH = 128
IMAGENET_MEAN = (0.485, 0.456, 0.406)
IMAGENET_SD = (0.229, 0.224, 0.225)


class Embedder:
    def __init__(self, model: str | Callable[[Any], Any], device: torch.device) -> None:
        self._device = device
        self._model, self.name = on_device(device, partial(_loaded, model, device))
        self.batch_size = BatchSize(sys.maxsize if device.type == "cpu" else GPU_BATCH, device)

    revision: str | None = None
    prepare = staticmethod(content.prepare)

    def __call__(self, prepared: Sequence[NDArray[np.uint8]]) -> NDArray[np.float32]:
        run = partial(self._run, torch.from_numpy(np.stack(prepared)))
        return on_device(self._device, partial(self.batch_size.fit, run, len(prepared)))

    @torch.no_grad()
    def _run(self, prepared: torch.Tensor, size: int) -> NDArray[np.float32]:
        batches = prepared.split(min(size, len(prepared)))
        return np.concatenate([self._embed(batch) for batch in batches])

    def _embed(self, prepared: torch.Tensor) -> NDArray[np.float32]:
        pixels = prepared.to(self._device) / 255
        normalized = (pixels - pixels.new_tensor(IMAGENET_MEAN)) / pixels.new_tensor(IMAGENET_SD)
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


def pretrained_name(embedder_name: str | None) -> str | None:
    """The model that an `Embedder.name` stands for, if it can be loaded by name."""
    kind, _, model = (embedder_name or "").partition(":")
    return model.rpartition("@")[0] if kind == "pretrained" else None


def _loaded(model: object, device: torch.device) -> tuple[torch.nn.Module, str]:
    if isinstance(model, str):
        return _pretrained(model, device), f"pretrained:{model}@{_pretrained_hash(model, device)}"
    if isinstance(model, torch.nn.Module):
        # A copy, because the user's own may be on another device or in the midst of training.
        module = copy.deepcopy(model).eval().to(device)
        return module, f"module:{type(model).__name__}@{_parameter_hash(model)}"
    raise DriftguardError(
        "content must be a model's name or a torch module. For embeddings that you "
        "have already, use scores.with_embeddings()."
    )


@lru_cache(maxsize=2)
def _pretrained(name: str, device: torch.device) -> torch.nn.Module:
    try:
        from transformers import AutoModel
    except ImportError:
        raise DriftguardError(
            "A content model by name needs the `embeddings` extra: "
            'pip install ".[embeddings]" in the driftguard folder.'
        ) from None
    try:
        # A reference may name the model, and opening a reference must never run foreign code.
        model = AutoModel.from_pretrained(name, use_safetensors=True, trust_remote_code=False)
    except (OSError, ValueError) as error:
        raise DriftguardError(f"The content model {name!r} cannot be loaded: {error}") from None
    loaded: torch.nn.Module = model.eval().to(device)
    return loaded


@lru_cache(maxsize=2)
def _pretrained_hash(name: str, device: torch.device) -> str:
    # Parameter names change between releases of transformers; the values do not.
    return _parameter_hash(_pretrained(name, device))


def _parameter_hash(module: torch.nn.Module) -> str:
    digests = sorted(
        hashlib.sha256(tensor.detach().cpu().float().contiguous().numpy()).digest()
        for tensor in module.state_dict().values()
    )
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
