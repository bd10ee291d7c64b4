"""Which of a Hugging Face model's outputs describes an image."""

import math
from collections.abc import Collection
from typing import Any

import torch

from driftguard.errors import DriftguardError

# In order of preference.
OUTPUTS = ("pooler_output", "class_token", "mean")


class ImageFeatures(torch.nn.Module):
    def __init__(self, model: Any, output: str) -> None:
        super().__init__()
        self.model, self.output = model, output

    def forward(self, pixels: torch.Tensor) -> Any:
        # A model of images and text, such as CLIP, would ask for text too.
        run = getattr(self.model, "get_image_features", self.model)
        given = run(pixel_values=pixels)
        if self.output == "pooler_output":
            return getattr(given, "pooler_output", given)
        states = given.last_hidden_state
        if states.ndim == 4:
            return states
        return states[:, 0] if self.output == "class_token" else states.mean(1)


@torch.no_grad()
def features_of(model: Any, absent: Collection[str], width: int, height: int) -> ImageFeatures:
    """`absent` are the tensors that its checkpoint lacks, which transformers fills at random."""
    for name, tensor in model.state_dict().items():
        if name in absent and tensor.is_floating_point():
            tensor.fill_(math.nan)  # so that whatever depends on them shows it
    has_class_token = any("cls_token" in name for name, _ in model.named_parameters())
    probe = torch.randn(1, 3, height, width, generator=torch.Generator().manual_seed(0))
    for output in (each for each in OUTPUTS if has_class_token or each != "class_token"):
        features = ImageFeatures(model, output).eval()
        given = features(probe)
        if isinstance(given, torch.Tensor) and given.isfinite().all():
            if not torch.allclose(given, features(probe), rtol=0, atol=1e-4):
                raise DriftguardError("it gives other features each time, as masking models do")
            return features
    lacks = (
        f": its checkpoint lacks {len(absent):,} tensors, such as {min(absent)}" if absent else ""
    )
    raise DriftguardError(f"it gives no finite features{lacks}")
